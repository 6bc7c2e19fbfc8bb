PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
export DAGSTER_DISABLE_TELEMETRY = 1
# The tests start many interpreters, and each would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench

demo: $(VENV)/.has-base
	rm -rf build/demo
	OMICIDX_DATA=$(CURDIR)/build/demo/verify $(BIN)/rivers-dagster migrate examples/omicidx \
		--out build/demo/omicidx --verify --run '*'
	OMICIDX_DATA=build/demo/data $(BIN)/python examples/run_on_rivers.py build/demo/omicidx
	@# The example's cadence is wrong on purpose, so status 1 is the right answer.
	$(BIN)/rivers-dagster audit examples/omicidx --scenario examples/omicidx/scenario.toml \
		--html build/demo/audit.html; test $$? -eq 1
	$(BIN)/python examples/run_under_daemon.py build/demo/omicidx

test: $(VENV)/.has-sdks
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# In an environment of its own: rivers imports the tests' PyIceberg and PyArrow if it finds them.
bench:
	$(MAKE) VENV=.venv-bench .venv-bench/.has-base
	.venv-bench/bin/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

# The tests stand in for pyspark, which takes 400 MB.
$(VENV)/.has-sdks: $(VENV)/.has-test
	$(BIN)/python -m pip install --quiet --editable '.[test-snowflake]'
	$(BIN)/python -m pip install --quiet --no-deps dagster-pyspark dagster-spark
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
