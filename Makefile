PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/ranslice train urban-12 --method tl-dirp
	$(BIN)/ranslice train urban-12 --method sliceset

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/make_settings.py > docs/settings.md
