PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test benchmark lint docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/ranslice train urban-12 --method tl-dirp
	$(BIN)/ranslice train urban-12 --method sliceset

# Test files run side by side, so idle threads must not spin.
test: install
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest \
		--numprocesses logical --maxprocesses 4 --dist loadfile --no-loadscope-reorder

benchmark: install
	$(BIN)/python benchmarks/run.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/make_settings.py > docs/settings.md
