PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test unit lint generate

demo: .venv/.run
	$(BIN)/smartprop demo

test: .venv/.dev
	$(BIN)/pytest

unit: .venv/.dev
	$(BIN)/pytest tests

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m smartprop.api.crd | diff -u crds/smartpropagationpolicies.yaml -

generate: .venv/.dev
	$(BIN)/python -m smartprop.api.crd > crds/smartpropagationpolicies.yaml

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/.run
