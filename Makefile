PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: figures test lint

figures: $(VENV)/installed
	$(BIN)/python -m benchmarks.kdr_vs_snr
	$(BIN)/python -m benchmarks.fig7

test: $(VENV)/installed $(VENV)/usr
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

# Ray tracing on a CPU needs LLVM 17 or newer, and Debian 12 has 15. This needs no root. If it fails, those tests skip.
$(VENV)/usr: | $(VENV)/installed
	-cd $(VENV) && apt-get download -qq libllvm19 && dpkg-deb --extract libllvm19_*.deb . && rm libllvm19_*.deb
