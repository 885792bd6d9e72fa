PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: figures test lint

figures: $(VENV)/installed
	$(BIN)/python -m benchmarks.kdr_vs_snr
	$(BIN)/python -m benchmarks.fig7

test: $(VENV)/installed
	$(BIN)/python -m pytest

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[cluster,dev,rt,test]"
	touch $@
