PYTHON ?= python3
BIN := .venv/bin
WHICH = not slow
PYTEST_ARGS ?=
# Packages are compiled as they are first imported. Were that not kept, every process would do it again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all test-wheel test-floors lint weights

run: .venv/installed
	$(BIN)/twicelook demo

test: .venv/installed-dev
	$(BIN)/twicelook models
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m "$(WHICH)" $(PYTEST_ARGS)

test-all: WHICH =
test-all: test

# Every job from a fresh install of the wheel: with the newest dependencies, or the oldest that are allowed.
test-wheel:
	tools/release/try_wheel.sh

test-floors:
	tools/release/try_wheel.sh --floors

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Every shipped network, or those in ONLY. DATA is the shared data folder, and LISTINGS its sellers' photos.
WORK ?= $(HOME)/.cache/twicelook-training
weights: .venv/installed-dev
	$(if $(DATA),,$(error Give the shared data folder as DATA))
	PYTHONPATH=tools/training $(BIN)/python -m weights "$(DATA)" "$(WORK)" $(ONLY) $(if $(LISTINGS),--listings "$(LISTINGS)")

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	touch $@
