PYTHON ?= python3
BIN := .venv/bin
# Further extras for the tests, as in `make test EXTRAS=ocr,teacher`.
EXTRAS ?=
comma := ,
DEV := .venv/installed-dev$(if $(EXTRAS),-$(subst $(comma),-,$(EXTRAS)))
# Tests often wait for a broker, so three processes keep two cores busy.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadgroup --no-loadscope-reorder
# The tests start hundreds of processes, and each would compile the package's sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint kafka install

demo: .venv/installed
	$(BIN)/streamclf demo $(ARGS)

test: $(DEV)
	$(PYTEST) --durations 30 $(ARGS)

quick: lint
	$(PYTEST) -m "not slow" $(ARGS)

lint: $(DEV)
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

$(DEV): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev$(if $(EXTRAS),$(comma)$(EXTRAS))]'
	touch $@ .venv/installed
