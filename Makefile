PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test install lint pins

demo: install
	$(BIN)/corpusvec demo

test: $(VENV)/.test
	$(BIN)/python -m pytest

install: $(VENV)/.install

# mypy finds the three folders under their installed names through links.
lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typed/corpusvec
	ln -sf ../../../pipeline ../../../storage ../../../jobs build/typed/corpusvec/
	MYPYPATH=build/typed $(BIN)/mypy -p corpusvec

# Needs uv. The pins hold for every platform and for Python 3.11 and later.
pins:
	uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header \
		--no-annotate --extra ci | grep -vE '^(cuda-|nvidia-|triton)' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.install: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[test]'
	touch $@ $(VENV)/.install
