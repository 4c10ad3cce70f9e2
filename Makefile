# Needs Python 3.14 or newer, Rust and make. Each target installs what else it needs into .venv.
PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
PIP := "$(BIN)/python" -m pip install --quiet
RUST := Cargo.toml Cargo.lock $(shell find rust/stumpwise/src rust/stumpwise-py/src -name '*.rs') \
	$(wildcard rust/*/Cargo.toml)

export VIRTUAL_ENV := $(CURDIR)/$(VENV)
export PATH := $(BIN):$(PATH)
unexport CONDA_PREFIX

.PHONY: demo build test test-rust test-python test-wasm lint docs wheel try-wheel try-postgres bench bench-rust

demo: build
	"$(BIN)/python" docs/demo.py

build: $(VENV)/built

test: test-rust test-python

test-rust:
	cargo test --locked

test-python: build $(VENV)/has-test
	"$(BIN)/pytest" -n auto

test-wasm: $(VENV)/has-wasm
	rustup target add wasm32-unknown-unknown wasm32-wasip1
	"$(BIN)/python" scripts/try_wasm.py

lint: $(VENV)/has-lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo clippy --locked --no-default-features -- -D warnings
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/python" scripts/licenses.py | diff THIRD_PARTY_LICENSES -

docs: build $(VENV)/has-docs
	"$(BIN)/mkdocs" build --strict

# The wheel is built from the sdist, which proves that complete.
wheel: $(VENV)/has-wheel
	rm -rf dist
	"$(BIN)/maturin" build --release --sdist --strip --zig --compatibility manylinux_2_28 --out dist
	"$(BIN)/auditwheel" show dist/*.whl

try-wheel: wheel
	scripts/try-wheel.sh $(TRIALS)

try-postgres: build $(VENV)/has-test $(VENV)/has-postgres
	scripts/try-postgres.sh

bench: build $(VENV)/has-bench
	"$(BIN)/python" -m benches $(or $(ARGS),stumps predict)

bench-rust:
	cargo bench --locked -p stumpwise-benches -- $(ARGS)

$(VENV)/ready:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	touch $@

# A dependency group of pyproject.toml.
$(VENV)/has-%: pyproject.toml $(VENV)/ready
	$(PIP) --group $*
	touch $@

$(VENV)/built: $(RUST) $(VENV)/has-build
	"$(BIN)/maturin" develop --release --locked
	touch $@
