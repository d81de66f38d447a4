# The entry points. Everything that they install or cache lives in MILLRACE_CACHE, outside the checkout.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c

# Root's home is closed to the user that the test servers run as.
ifeq ($(shell id -u),0)
MILLRACE_CACHE ?= /var/cache/millrace
else
MILLRACE_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/millrace
endif

digest = $(shell cat tools/setup.sh tools/packages-$(1).txt | sha256sum | cut -c1-12)
BUILD_ENV := $(MILLRACE_CACHE)/build-$(call digest,build)
PYTHON_ENV := $(MILLRACE_CACHE)/python-$(call digest,python)
TEST_ENV := $(MILLRACE_CACHE)/test-$(call digest,test)
BENCH_ENV := $(MILLRACE_CACHE)/bench-$(call digest,bench)
CLUSTER_ENV := $(MILLRACE_CACHE)/cluster-$(call digest,cluster)
DEBIAN_ENV := $(MILLRACE_CACHE)/debian-$(shell cat tools/unpack_debian.sh tools/packages-debian.txt | sha256sum | cut -c1-12)
CLICKHOUSE_ENV := $(MILLRACE_CACHE)/clickhouse-$(shell sha256sum < tools/fetch_clickhouse.sh | cut -c1-12)
# Each of the oldest servers needs libraries of its own time.
OLDEST_ENVS := $(foreach server,postgres mysql mongodb,$(MILLRACE_CACHE)/oldest-$(server)-$(call digest,oldest-$(server)))

export PATH := $(BUILD_ENV)/bin:$(TEST_ENV)/bin:$(DEBIAN_ENV)/bin:$(PATH)
export MILLRACE_TEST_ODBC := $(DEBIAN_ENV)/odbc
export MILLRACE_TEST_CLICKHOUSE := $(CLICKHOUSE_ENV)
export CCACHE_DIR := $(MILLRACE_CACHE)/ccache
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := true
export PYTHONDONTWRITEBYTECODE := 1
# An activated environment's flags would point the build at other libraries.
unexport CFLAGS CXXFLAGS CPPFLAGS LDFLAGS PKG_CONFIG_PATH

PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
# The scripts of bench/.
BENCH ?= run wide modelling peers migrate scale changes live upsert constraints clickhouse mart files scripts server flows connections preview web_apis
SOAK_BATCHES ?= 20000
LIVE_SEEDS ?= 100-599
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/*.cpp)))
# Each worker starts its own servers. Tests often wait, so there is one more than there are cores.
pytest = pytest --numprocesses $(shell echo $$(($(JOBS) < 4 ? $(JOBS) + 1 : 4))) --dist worksteal $(PYTEST_ARGS)
WEB_TOOLS := web/node_modules/.ready
WEB_FILES = $(shell find web/src) web/index.html web/vite.config.ts
npm = npm --prefix web --silent
CXX_FILES = $(shell find src tests -name '*.cpp' -o -name '*.h')

# $(call configure,FOLDER,OPTIONS) starts afresh when the pinned tools have changed.
configure = grep -qs '=$(BUILD_ENV)$$' $(1)/CMakeCache.txt && grep -qs '=$(PYTHON_ENV)/' $(1)/CMakeCache.txt && \
	test -e $(1)/build.ninja || \
	cmake --fresh -S . -B $(1) -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH=$(BUILD_ENV) \
	-DCMAKE_CXX_COMPILER=$(BUILD_ENV)/bin/g++ -DMILLRACE_PYTHON=$(PYTHON_ENV)/bin/python3 $(2) >&2

.PHONY: build demo serve test test-web test-cluster test-release test-mariadb test-oldest test-live install package sanitize soak release-sample fuzz lint format docs bench bench-cluster clean
.NOTPARALLEL:

build: $(BUILD_ENV)/.ready $(PYTHON_ENV)/.ready build/web/index.html
	@$(call configure,build)
	@cmake --build build --parallel $(JOBS) --target millrace

demo: build
	@rm -rf build/demo
	@build/millrace -C build/demo init --demo
	@build/millrace -C build/demo run revenue
	@build/millrace -C build/demo query 'select * from revenue order by region'

serve: build
	@test -d build/demo || build/millrace -C build/demo init --demo
	@build/millrace -C build/demo serve $(SERVE_ARGS)

install: build
	@$(PYTHON_ENV)/bin/python3 tools/notices.py build/millrace $(BUILD_ENV) > build/THIRD-PARTY-NOTICES.txt
	@build/millrace completion bash > build/completion.bash
	@cmake --install build --prefix "$(PREFIX)" >/dev/null

package: build
	@name=millrace-$$(build/millrace --version | cut -d' ' -f2)-linux-$$(uname -m); rm -rf build/package; mkdir -p dist; \
		$(MAKE) --no-print-directory install PREFIX=$(CURDIR)/build/package/$$name; \
		tar --create --gzip --owner=0 --group=0 --file dist/$$name.tar.gz --directory build/package $$name; \
		echo dist/$$name.tar.gz

test: build $(TEST_ENV)/.ready $(DEBIAN_ENV)/.ready $(CLICKHOUSE_ENV)/.ready
	@cmake --build build --parallel $(JOBS)
	build/unit_tests --gtest_brief=1
	MILLRACE=build/millrace $(pytest)
	@$(if $(PYTEST_ARGS),,$(MAKE) --no-print-directory test-web)

test-web: build $(TEST_ENV)/.ready $(DEBIAN_ENV)/.ready
	$(npm) test -- $(VITEST_ARGS)

test-cluster: build $(TEST_ENV)/.ready $(CLUSTER_ENV)/.ready
	MILLRACE_TEST_CLUSTER=$(CLUSTER_ENV) MILLRACE=build/millrace pytest tests/cluster $(PYTEST_ARGS)

test-release: package $(TEST_ENV)/.ready
	pytest tests/release $(PYTEST_ARGS)

# conda-forge has no MariaDB server, so this one needs `mariadbd` on the PATH.
test-mariadb: build $(TEST_ENV)/.ready
	@cmake --build build --parallel $(JOBS)
	MILLRACE_TEST_MARIADB=1 MILLRACE=build/millrace $(pytest) -k mysql

OLDEST_TESTS := conformance copy copy_targets incremental keys mongodb mysql other_tables postgres reads rebuild \
	server_setups undo verify write
# Words in the names of the tests that need what those servers lack, such as a log, ICU, or descending indexes.
OLDEST_LACKS := captur or invisible or tls or odbc or frozen or declared_keys or unique_index or as_the_table_compares

test-oldest: build $(TEST_ENV)/.ready $(addsuffix /.ready,$(OLDEST_ENVS))
	@cmake --build build --parallel $(JOBS)
	MILLRACE_TEST_OLDEST='$(OLDEST_ENVS)' MILLRACE=build/millrace $(pytest) \
		$(foreach name,$(OLDEST_TESTS),$(shell find tests -name test_$(name).py)) \
		-k '(postgres or mysql or mongodb or other_tables) and not ($(OLDEST_LACKS))'

sanitize: $(BUILD_ENV)/.ready $(PYTHON_ENV)/.ready $(TEST_ENV)/.ready $(DEBIAN_ENV)/.ready $(CLICKHOUSE_ENV)/.ready build/web/index.html
	@$(call configure,build/sanitize,-DMILLRACE_SANITIZE=ON)
	@cmake --build build/sanitize --parallel $(JOBS)
	@ln -sfn ../web build/sanitize/web
	build/sanitize/unit_tests --gtest_brief=1
	MILLRACE=build/sanitize/millrace $(pytest)

# It prints each target's figures, also when they pass.
soak: build $(TEST_ENV)/.ready
	MILLRACE_SOAK_BATCHES=$(SOAK_BATCHES) MILLRACE=build/millrace $(pytest) -rP tests/changes/test_soak.py

test-live: build $(TEST_ENV)/.ready
	MILLRACE_LIVE_SEEDS=$(LIVE_SEEDS) MILLRACE=build/millrace $(pytest) tests/live/test_random_flows.py

release-sample: build $(TEST_ENV)/.ready
	PYTHONPATH=tests/support python tests/releases/release_sample.py

# Clang does not know where this GCC keeps its headers and libraries.
gcc_target = $(wildcard $(BUILD_ENV)/*-conda-linux-gnu)
clang_options = -DCMAKE_CXX_COMPILER=$(BUILD_ENV)/bin/clang++-22 -DCMAKE_CXX_FLAGS='--gcc-toolchain=$(BUILD_ENV) \
	--sysroot=$(gcc_target)/sysroot --target=$(notdir $(gcc_target)) -isystem $(BUILD_ENV)/include'

fuzz: $(BUILD_ENV)/.ready $(TEST_ENV)/.ready
	@$(call configure,build/fuzz,-DMILLRACE_SANITIZE=ON -DMILLRACE_FUZZ=ON $(clang_options))
	@cmake --build build/fuzz --parallel $(JOBS) --target $(addprefix fuzz_,$(FUZZ_TARGETS))
	PYTHONPATH=tests/support python tests/fuzz/campaign.py --build build/fuzz --jobs $(JOBS) --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint: $(BUILD_ENV)/.ready $(TEST_ENV)/.ready $(WEB_TOOLS)
	@$(call configure,build)
	@cmake --build build --target build.ninja >/dev/null
	python tools/check_includes.py
	python tools/check_messages.py
	@echo clang-format && clang-format --dry-run --Werror $(CXX_FILES)
	ruff check --no-cache . && ruff format --no-cache --check .
	@mypy --cache-dir $(MILLRACE_CACHE)/mypy
	$(npm) run lint
	@python tools/tidy.py --environment $(BUILD_ENV) --cache $(MILLRACE_CACHE)/tidy --jobs $(JOBS)

format: $(BUILD_ENV)/.ready $(TEST_ENV)/.ready $(WEB_TOOLS)
	@$(npm) run format
	@clang-format -i $(CXX_FILES)
	@ruff check --no-cache --quiet --fix-only . && ruff format --no-cache --quiet .

docs: build
	build/millrace reference > docs/nodes.md
	build/millrace reference --json-schema > docs/flow.schema.json
	build/millrace reference --capabilities > docs/capabilities.md
	$(npm) test -- --update tests/contract.test.ts -t 'types of the routes'

# A script that misses a limit does not keep the others from running.
bench: build $(TEST_ENV)/.ready $(BENCH_ENV)/.ready $(CLICKHOUSE_ENV)/.ready
	@status=0; for script in $(BENCH); do \
		PATH=$(TEST_ENV)/bin:$(BENCH_ENV)/bin:$$PATH PEERS_PYTHON=$(BENCH_ENV)/bin/python PYTHONPATH=tests/support \
			python bench/$$script.py \
			--program build/millrace --data $(MILLRACE_CACHE)/bench $(BENCH_ARGS) || status=1; \
	done; exit $$status

bench-cluster: build $(TEST_ENV)/.ready $(CLUSTER_ENV)/.ready
	MILLRACE_TEST_CLUSTER=$(CLUSTER_ENV) MILLRACE=build/millrace PYTHONPATH=tests/support python bench/cluster.py

clean:
	rm -rf build dist

build/web/index.html: $(WEB_FILES) $(WEB_TOOLS)
	@$(npm) run build -- --logLevel warn

$(WEB_TOOLS): web/package-lock.json | $(BUILD_ENV)/.ready
	@echo "Installing the web application's libraries" >&2
	@npm --prefix web --loglevel error ci --ignore-scripts >&2
	@touch $@

$(BUILD_ENV)/.ready:
	@tools/setup.sh build $(BUILD_ENV)

$(PYTHON_ENV)/.ready:
	@tools/setup.sh python $(PYTHON_ENV)

$(TEST_ENV)/.ready:
	@tools/setup.sh test $(TEST_ENV)

$(DEBIAN_ENV)/.ready:
	@tools/unpack_debian.sh $(DEBIAN_ENV)

$(CLICKHOUSE_ENV)/.ready: | $(BUILD_ENV)/.ready
	@tools/fetch_clickhouse.sh $(CLICKHOUSE_ENV)

$(BENCH_ENV)/.ready:
	@tools/setup.sh bench $(BENCH_ENV)

$(MILLRACE_CACHE)/oldest-%/.ready:
	@tools/setup.sh oldest-$(firstword $(subst -, ,$*)) $(@D)

$(CLUSTER_ENV)/.ready:
	@tools/setup.sh cluster $(CLUSTER_ENV)
