# make                                build, run the demo, and leave its report in reports/demo
# make STUDY=dir [REPORT=dir]         that study's tables and figures, if it has changed
#      [BY=year,journal]              with link rot by these columns of the seed files
# make crawl SEEDS='a.txt' STUDY=dir  make a study; FLAGS go to `ldhealth run`
# make test | lint                    the tests; rustfmt and clippy
# make quick TESTS='query::'          those tests of tests/cli, unoptimised; UNIT='rdf::' runs unit tests
# make bench [BENCH='seeds --scale 0.1']
#
# Everything is built with --release, tests and clippy too, so that the dependencies are compiled once.

CARGO ?= cargo
CARGO_TARGET_DIR ?= target
LDHEALTH ?= $(CARGO_TARGET_DIR)/release/ldhealth
DEMO = $(CARGO_TARGET_DIR)/demo
REPORT ?= $(if $(STUDY),$(STUDY)/report,reports/demo)
BY ?= $(if $(STUDY),,year)

# Make splits paths at spaces, so recipes take them from the environment: "$$STUDY", not $(STUDY).
export CARGO_TARGET_DIR LDHEALTH DEMO STUDY REPORT SEEDS BY

.PHONY: report build demo crawl test quick lint bench

# The file .by records the columns that the report was written with.
report: export SOURCE = $(or $(STUDY),$(DEMO)/study)
report: $(if $(STUDY),build,demo)
	@page="$$REPORT/index.html"; \
	if [ -f "$$page" ] && [ -f "$$SOURCE/manifest.json" ] && [ ! "$$LDHEALTH" -nt "$$page" ] && \
	    [ "$$(cat "$$REPORT/.by" 2>/dev/null)" = "$$BY" ] && \
	    [ -z "$$(find "$$SOURCE/" -maxdepth 2 \( -name '*.parquet' -o -name manifest.json \) -cnewer "$$page")" ]; \
	then echo "$$page is up to date."; \
	else set -f; IFS=,; set --; for column in $$BY; do set -- "$$@" --by "$$column"; done; \
	    "$$LDHEALTH" report "$$SOURCE" -o "$$REPORT" "$$@" && printf '%s\n' "$$BY" >"$$REPORT/.by"; fi

build:
	$(CARGO) build --release --locked

# The mark is set only once the demo has ended, so that a demo that was stopped starts again.
demo: build
	@if [ ! -f "$$DEMO/study/manifest.json" ] || [ ! -f "$$DEMO/done" ] || [ "$$LDHEALTH" -nt "$$DEMO/done" ]; then \
	    rm -rf "$$DEMO/study" "$$DEMO/done" && mkdir -p "$$DEMO" && \
	    "$$LDHEALTH" demo -o "$$DEMO/study" $(DEMO_FLAGS) && touch "$$DEMO/done"; fi

crawl: $(if $(and $(SEEDS),$(STUDY)),build)
	$(if $(and $(SEEDS),$(STUDY)),,$(error usage: make crawl SEEDS='[NAME=]FILE...' STUDY=dir [FLAGS='--contact ...']))
	"$$LDHEALTH" run $(if $(shell test -f '$(subst ','\'',$(SEEDS))' && echo one file),"$$SEEDS",$(SEEDS)) -o "$$STUDY" $(FLAGS)

test:
	$(CARGO) test --release --locked

# Only this crate is built differently, so the dependencies are shared with every other target.
quick:
	$(CARGO) test --release --locked $(if $(UNIT),--lib,--test cli) \
	    --config profile.release.package.ldhealth.opt-level=0 \
	    --config profile.release.package.ldhealth.incremental=true -- $(or $(UNIT),$(TESTS))

lint:
	$(CARGO) fmt --check
	$(CARGO) clippy --release --locked --all-targets -- -D warnings

bench:
	$(CARGO) bench --locked --bench stages -- $(BENCH)

include $(wildcard make/*.mk)
