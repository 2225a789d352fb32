# make dist  an archive with the binary, man pages and completions, and a wheel, both in CARGO_TARGET_DIR/dist

DIST = $(CARGO_TARGET_DIR)/dist
export DIST

.PHONY: dist

# The linker folds identical functions, of which the query engines have many. The archive takes the wheel's binary.
dist:
	$(call install,maturin,1.17.3)
	rm -rf "$$DIST" && mkdir -p "$$DIST"
	"$$TOOLS-maturin/bin/maturin" build --release --locked --bindings bin --strip --out "$$DIST" -- -C link-arg=-Wl,--icf=all
	@cd "$$DIST" && python3 -m zipfile --extract ldhealth-*.whl wheel && binary=$$(echo wheel/*.data/scripts/ldhealth) && \
	chmod +x $$binary && name=$$($$binary --version | tr ' ' -)-$$(uname -m)-linux && \
	install -D $$binary $$name/bin/ldhealth && rm -r wheel && cd $$name && \
	install -D -m 644 -t share/doc/ldhealth "$(CURDIR)/README.md" "$(CURDIR)/CHANGELOG.md" "$(CURDIR)/LICENSE" && \
	cp -r "$(CURDIR)/docs" share/doc/ldhealth && \
	bin/ldhealth manual --man share/man/man1 && \
	mkdir -p share/bash-completion/completions share/zsh/site-functions share/fish/vendor_completions.d && \
	bin/ldhealth manual --completions bash >share/bash-completion/completions/ldhealth && \
	bin/ldhealth manual --completions zsh >share/zsh/site-functions/_ldhealth && \
	bin/ldhealth manual --completions fish >share/fish/vendor_completions.d/ldhealth.fish && \
	cd .. && tar czf $$name.tar.gz $$name && rm -r $$name
	@ls "$$DIST"/*
