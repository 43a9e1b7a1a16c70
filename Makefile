VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/python -m uv pip install --quiet --compile-bytecode --python $(BIN)/python
PARALLEL := --numprocesses 2 --dist loadfile

.PHONY: demo test test-slow test-wheel bench bench-runs bench-sizes bench-breadth pictures lock

demo: .venv/.run
	$(BIN)/poi demo

test: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest $(PARALLEL)

test-slow: .venv/.test
	$(BIN)/pytest $(PARALLEL) -m slow

test-wheel: .venv/.test
	$(BIN)/pytest -m slow tests/slow/test_packaging.py -k wheel

PAIRS := lda tlpmf pmf maps interest metrics vectors ingest events
bench: .venv/.bench
	for threads in 1 2; do for pair in $(PAIRS); do \
		POI_THREADS=$$threads $(BIN)/python -m benchmarks.$$pair || exit 1; done; done

bench-runs: .venv/.run
	$(BIN)/python -m benchmarks.runs

bench-sizes: .venv/.run
	$(BIN)/python -m benchmarks.sizes

bench-breadth: .venv/.bench
	$(BIN)/python -m benchmarks.breadth

pictures: .venv/.test
	$(BIN)/python docs/pictures.py

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/.%: requirements/%.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) -r $<
	$(INSTALL) --no-deps -e .
	$(BIN)/python -m compileall -q poi_assets
	touch $@

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version $(VERSION) --no-header --no-annotate pyproject.toml
lock: | $(BIN)/uv
	$(COMPILE) --all-extras --group test --group bench --upgrade -o requirements/bench.txt
	$(COMPILE) --all-extras --group test -c requirements/bench.txt -o requirements/test.txt
	$(COMPILE) -c requirements/bench.txt -o requirements/run.txt
