PYTHON ?= python3
BIN := .venv/bin
WHICH = not slow
# Packages are compiled as they are first imported. Were that not kept, every process would do it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all lint

run: .venv/installed
	$(BIN)/twicelook demo

test: .venv/installed-dev
	$(BIN)/twicelook models
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m "$(WHICH)"

test-all: WHICH =
test-all: test

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@
