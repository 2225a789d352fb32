# The tests that need other programs. Python ones are installed outside the clone, which needs python3-venv.
# All run in a network namespace that has only loopback, which needs iproute2.
#
# make test-archive   against pywb
# make test-cluster   against Spark; needs Java 17, and root to run executors as another user
# make test-sql       against DuckDB
# make test-tools     against wget, serdi, Chromium and pdflatex, which must be installed
# make bench-sql      times ten queries beside DuckDB

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/ldhealth
export TOOLS
SPARK_VERSION ?= 4.3.0
DUCKDB_VERSION ?= 2.0.1

.PHONY: test-archive test-cluster test-sql test-tools bench-sql

# $(call install,NAME,VERSION)
install = { [ -x "$$TOOLS-$1/bin/pip" ] || python3 -m venv "$$TOOLS-$1"; } && \
    "$$TOOLS-$1/bin/pip" install --quiet --disable-pip-version-check $1==$2

# $(call sealed_tests,NAME,FILTER)
sealed_tests = $(CARGO) test --release --locked --test cli --no-run && \
    env -u http_proxy -u HTTP_PROXY -u all_proxy -u ALL_PROXY -u SPARK_HOME PATH="$$TOOLS-$1/bin:$$PATH" \
    SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost \
    unshare $$([ "$$(id -u)" = 0 ] || echo --map-root-user) --net sh -c 'ip link set lo up && exec "$$@"' - \
    $(CARGO) test --release --locked --offline --test cli -- --ignored --test-threads 1 $2

test-archive:
	$(call install,pywb,2.10.0)
	$(call sealed_tests,pywb,archive::pywb::)

test-cluster:
	$(call install,pyspark,$(SPARK_VERSION))
	$(call sealed_tests,pyspark,cluster::)

test-sql:
	$(call install,duckdb,$(DUCKDB_VERSION))
	$(call sealed_tests,duckdb,duckdb::)

test-tools:
	$(call sealed_tests,none,with_tools_)

bench-sql:
	$(call install,duckdb,$(DUCKDB_VERSION))
	PATH="$$TOOLS-duckdb/bin:$$PATH" $(CARGO) bench --locked --bench stages -- sql $(BENCH)
