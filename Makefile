PYTHON ?= python3
# Each worker has a test bed of its own. The tests mostly wait, so there can be more workers than cores.
WORKERS ?= 3
BIN := .venv/bin
TOOL := $(BIN)/python e2e/testbed/programs.py

.PHONY: demo test unit bytecode lint generate lock e2e-image e2e-kind kind-down

demo: .venv/.run
	$(BIN)/smartprop demo

test: bytecode
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal

unit: bytecode
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests --numprocesses $(WORKERS) --dist worksteal

# Tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the source again.
bytecode: .venv/.dev
	$(BIN)/python -m compileall -q operator

# FROM is the release to upgrade from, here 0.2.0. BASE replaces the Dockerfile's base image.
e2e-image: FROM ?= 73e9bd2
e2e-image: .venv/.dev
	TESTBED_UPGRADE_FROM=$(FROM) TESTBED_BASE=$(BASE) $(BIN)/pytest e2e/image --capture=no

e2e-kind: .venv/.dev
	$(TOOL) e2e/kind/up.sh .kind
	TESTBED_ATTACH=.kind $(BIN)/pytest e2e

kind-down: .venv/.dev
	$(TOOL) e2e/kind/down.sh .kind

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m smartprop.api.published.crd | diff -u crds/smartpropagationpolicies.yaml -
	$(TOOL) shellcheck .ci/run manifests/*.sh e2e/kind/*.sh
	$(TOOL) actionlint .github/workflows/*.yaml

generate: .venv/.dev
	$(BIN)/python -m smartprop.api.published.crd > crds/smartpropagationpolicies.yaml
	$(BIN)/python -m smartprop.api.published.reference > docs/reference/api.md

# Keeps the versions that still satisfy pyproject.toml. `make lock UPGRADE=1` takes the newest.
lock: .venv/.dev
	$(TOOL) uv pip compile pyproject.toml --quiet --universal --python-version 3.15 --generate-hashes \
		--custom-compile-command 'make lock' $(if $(UPGRADE),--upgrade) --output-file requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.run
