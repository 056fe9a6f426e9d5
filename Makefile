PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint benchmark

example: .venv/.installed
	$(BIN)/warpcluster example out/shapes.tsv
	$(BIN)/warpcluster fit out/shapes.tsv -k 3 -o out

test: .venv/.installed
	$(BIN)/pytest -q -n 2

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# For example: make benchmark WHAT="distances fits" DATA=path/to/archives
benchmark: .venv/.installed
	$(BIN)/python benchmarks/run.py $(WHAT) $(if $(DATA),--data $(DATA))

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
