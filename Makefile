# Building needs rustup, make and a C compiler. CONTRIBUTING.md says what the other targets need.

export CARGO_TARGET_DIR := $(CURDIR)/target
CARGO ?= cargo
WASM := wasm32-wasip2
CAISSON := target/release/caisson
COMPONENTS := $(CURDIR)/target/components
GUESTS := --locked --manifest-path drivers/Cargo.toml --workspace
# The whole workspace, always: a subset would get other features, and so build wasmtime again.
HOST := --locked --workspace
# Without this, each host build compiles the built-in components for itself.
PREBUILT := CAISSON_COMPONENTS="$(COMPONENTS)"
LINTERS := target/linters/bin
SITE := host/browser/dist
NPM := $(PREBUILT) npm --prefix host/browser
HAS_NODE := node -e 'const [a, b] = process.versions.node.split("."); process.exit(a > 20 || (a == 20 && b >= 19) ? 0 : 1)' 2>/dev/null
SIMULATOR := --locked --package caisson-simulator --target $(WASM)
sources = $(shell git ls-files --cached --others --exclude-standard $(1))
# A component that did not change keeps its time, so that the host is not linked again.
collect = mkdir -p "$(COMPONENTS)"; for built in $(1); do \
	[ ! -f "$$built" ] || cmp -s "$$built" "$(COMPONENTS)/$${built\#\#*/}" || cp "$$built" "$(COMPONENTS)" || exit; done

.PHONY: build binary demo wasm-target guests test test-services lint lint-rust lint-scripts dist

build: wasm-target
	@rm -rf $(SITE)
	@$(HAS_NODE) && $(MAKE) builtins site || echo "Leaving out the simulator, which needs Node.js 20.19 or later and npm."
	[ ! -f $(SITE)/index.html ] || export $(PREBUILT) CAISSON_EMBED_SITE="$(CURDIR)/$(SITE)"; \
		$(CARGO) build --release --locked --package caisson

# This is `build` without the simulator, and so it builds what `cargo install` does.
binary: wasm-target
	$(CARGO) build --release --locked --package caisson

demo: binary
	$(CAISSON) -C examples/demo apply --yes
	@echo; echo "The files are in examples/demo/out. Next, try: $(CAISSON) -C examples/demo plan --set sites.eu.port=9090"

wasm-target:
	@test -d "$$(rustc --print target-libdir --target $(WASM))" || rustup target add $(WASM)

guests: wasm-target
	$(CARGO) build $(GUESTS) --release --target $(WASM) --lib --examples
	@$(call collect,target/$(WASM)/release/*.wasm target/$(WASM)/release/examples/*.wasm)

.PHONY: builtins engine-component site simulator test-browser lint-browser

builtins: wasm-target
	$(CARGO) build --locked --manifest-path drivers/Cargo.toml --package 'caisson-*' --release --target $(WASM)
	@$(call collect,target/$(WASM)/release/caisson_*.wasm)

# The linker would otherwise pad each address to five bytes, for the sake of debug information.
engine-component: wasm-target
	$(CARGO) rustc $(SIMULATOR) --profile component --crate-type cdylib -- \
		-C link-arg=--compress-relocations -C link-arg=--strip-debug
	@$(call collect,target/$(WASM)/component/caisson_simulator.wasm)

host/browser/node_modules: host/browser/package-lock.json
	$(NPM) ci --no-audit --no-fund
	@touch $@

# Takes the built-ins from `builtins` or `guests`, whichever ran last, as the binary then does.
site: engine-component host/browser/node_modules
	$(NPM) run build

simulator: builtins
	$(MAKE) site
	$(NPM) run serve

test-browser: guests
	$(MAKE) site
	$(PREBUILT) $(CARGO) test $(HOST) --test sandbox -- --ignored simulator::
	$(PREBUILT) $(CARGO) test $(HOST) --test e2e --no-run
	$(NPM) test

lint-browser: wasm-target host/browser/node_modules
	$(CARGO) clippy $(SIMULATOR) -- --deny warnings
	$(NPM) run lint

test: guests
	$(CARGO) test $(GUESTS) --no-fail-fast
	$(PREBUILT) $(CARGO) test $(HOST) --no-fail-fast

.PHONY: compat
compat: guests
	$(PREBUILT) CARGO="$(CARGO)" tests/compat/check.py

.PHONY: simulate-long
SEEDS ?= 0..20000
simulate-long: builtins
	CAISSON_SEEDS=$(SEEDS) $(PREBUILT) $(CARGO) test $(HOST) --release --test engine simulation

# Built first, so that the servers do not idle.
test-services: guests
	$(PREBUILT) $(CARGO) test $(HOST) --test services --no-run
	$(PREBUILT) tests/services/servers.py -- $(CARGO) test $(HOST) --test services

.PHONY: test-binary test-aws sweep-aws kill-aws test-aws-live
AWS_PYTHON := PYTHONPATH=tests/aws tests/services/servers.py --only cloudcontrol -- sh -c 'exec "$$TEST_AWS_PYTHON" "$$@"' python

# Building the tests builds the binary too, with the features that `make test` gave it.
test-binary: guests
	$(PREBUILT) $(CARGO) test $(HOST) --test e2e --no-run

test-aws: test-binary
	$(AWS_PYTHON) -m unittest test_standin test_live
	$(AWS_PYTHON) -m sweep --sample 100
	$(AWS_PYTHON) -m kills 0..5

# TYPES picks types or gives flags, and KILLS picks seeds: see tests/aws/README.md.
sweep-aws: test-binary
	$(AWS_PYTHON) -m sweep $(TYPES)

kill-aws: test-binary
	$(AWS_PYTHON) -m kills $(KILLS)

# This one uses your own login, and does nothing unless CAISSON_LIVE_ACCOUNT names its account.
test-aws-live: test-binary
	$(AWS_PYTHON) -m live

# SURVEY picks documents or gives flags: see tests/openapi/README.md.
.PHONY: survey-openapi
survey-openapi: binary
	tests/services/servers.py --only gitea,vault,powerdns,github -- python3 tests/openapi/survey.py $(SURVEY)

.PHONY: test-python-driver
PYTHON_DRIVER := examples/python-driver
COMPONENTIZE := target/python/bin/componentize-py --wit-path wit/driver-0.2 --world driver

test-python-driver: test-binary target/python/bindings
	$(COMPONENTIZE) componentize --python-path $(PYTHON_DRIVER) app --output $(PYTHON_DRIVER)/json.wasm
	CAISSON_CACHE_DIR="$(CURDIR)/target/tmp/cache" target/debug/caisson driver test $(PYTHON_DRIVER)/driver-test.yaml

# The example's types, which mypy.ini names.
lint-scripts: target/python/bindings
target/python/bindings: $(PYTHON_DRIVER)/requirements.txt $(wildcard wit/driver-0.2/*.wit)
	python3 -m venv target/python
	target/python/bin/pip install --quiet --requirement $<
	rm -rf $@ && $(COMPONENTIZE) bindings $@

lint: lint-browser lint-rust lint-scripts

lint-rust: guests
	$(CARGO) fmt --all --check
	$(CARGO) fmt --all --check --manifest-path drivers/Cargo.toml
	$(CARGO) clippy $(GUESTS) --all-targets -- --deny warnings
	$(PREBUILT) $(CARGO) clippy $(HOST) --all-targets --test '*' -- --deny warnings

lint-scripts: $(LINTERS)/ruff
	$(LINTERS)/ruff check $(call sources,'*.py')
	$(LINTERS)/ruff format --check $(call sources,'*.py')
	for folder in $(sort $(dir $(call sources,'*.py'))); do \
		$(LINTERS)/mypy --strict --cache-dir target/mypy "$$folder"*.py || exit; done
	$(LINTERS)/shellcheck .ci/run $(call sources,'*.sh')

$(LINTERS)/ruff: .ci/linters.txt
	python3 -m venv target/linters
	$(LINTERS)/pip install --quiet --requirement $<
	@touch $@

# ROWS picks groups of rows, or gives flags: see docs/performance.md.
.PHONY: bench bench-render
bench: binary guests
	PYTHONPATH=tests/services python3 tests/benches/bench.py $(ROWS)

bench-render: builtins
	$(PREBUILT) $(CARGO) bench $(HOST) --bench flux_render

# The docs, and what they link to.
MANUAL := LICENSE README.md ARCHITECTURE.md CONTRIBUTING.md docs examples wit guest-sdk/tests/derived.rs tests/fixtures/vectors/README.md \
	tests/openapi/README.md tests/aws/README.md tests/aws/sweep/known_failures.txt

# One archive: the binary (with the drivers and the simulator inside), completions, man pages and docs.
dist: build
	@set -eu; name=caisson-$$($(CAISSON) --version | cut -d' ' -f2)-$$(rustc --print host-tuple); \
	folder=target/dist/$$name; rm -rf "$$folder"; mkdir -p "$$folder/completions"; \
	cp $(CAISSON) "$$folder"; \
	git archive HEAD $(MANUAL) | tar -x -C "$$folder"; \
	$(CAISSON) completions bash >"$$folder/completions/caisson.bash"; \
	$(CAISSON) completions zsh >"$$folder/completions/_caisson"; \
	$(CAISSON) completions fish >"$$folder/completions/caisson.fish"; \
	$(CAISSON) manual "$$folder/man/man1"; \
	tar -C target/dist -czf "$$folder.tar.gz" "$$name"; echo "$$folder.tar.gz"
