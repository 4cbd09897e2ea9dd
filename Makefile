PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test quick lint kafka install

demo: .venv/installed
	$(BIN)/streamclf demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

quick: lint
	$(BIN)/pytest -m "not slow" $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

kafka:
	$(PYTHON) scripts/kafka $(ARGS)

install: .venv/installed

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("streamclf needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/installed
