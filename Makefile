PYTHON ?= python3
BIN := .venv/bin

.PHONY: example test lint benchmark

example: .venv/.installed
	$(BIN)/warpcluster example demo
	$(BIN)/warpcluster fit demo/meters.csv --split day -o out
	$(BIN)/warpcluster predict out/model.wcm demo/november.csv -o out/november.csv

test: .venv/.installed
	$(BIN)/pytest -q -n 2 --dist loadgroup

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
