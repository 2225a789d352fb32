# make dist  an archive with the binary, man pages and completions, and a wheel, both in CARGO_TARGET_DIR/packages

DIST = $(CARGO_TARGET_DIR)/packages
export DIST

.PHONY: dist

# The crates that Cargo.toml leaves unoptimised, for a quick build, are here optimised for size. The linker folds identical
# functions, of which the query engines have many. The archive takes the wheel's binary.
dist:
	$(call install,maturin,1.17.3)
	rm -rf "$$DIST" && mkdir -p "$$DIST"
	sed -n 's/^\(.*\) = { opt-level = 0 }$$/profile.dist.package.\1.opt-level = "z"/p' Cargo.toml >"$$DIST/small.toml"
	"$$TOOLS-maturin/bin/maturin" build --profile dist --config "$$DIST/small.toml" --locked --bindings bin --out "$$DIST" \
	    -- -C link-arg=-Wl,--icf=all
	rm "$$DIST/small.toml"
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
