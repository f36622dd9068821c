PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable
# Spark starts its Python workers from PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo quick test test-all lint docs bench calibrate

demo: .venv/.base
	$(BIN)/placefair demo

quick: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m "not long"

test-all: .venv/.test
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.base
	$(BIN)/python docs/generate.py

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ROWS)

calibrate: .venv/.base
	$(BIN)/python -m benchmarks.calibration

# uv installs PySpark in half of the time that pip takes, but compiles no bytecode unless asked.
.venv/.base: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
	$(INSTALL) '.[embedded]'
	touch $@

.venv/.test .venv/.bench: .venv/.%: .venv/.base
	$(INSTALL) '.[$*]'
	touch $@
