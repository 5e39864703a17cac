PYTHON ?= python3
ARGS ?= model=mace data=kchains
BIN := .venv/bin

.PHONY: train test quick manual

train: .venv/installed
	$(BIN)/python train.py $(ARGS)

test: .venv/installed-for-tests manual
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q app  # once, and not in each process that a test starts
	$(BIN)/pytest -q -n 2 --dist worksteal  # neighbouring tests share a worker, and so its caches

quick: .venv/installed-for-tests  # the packages below the networks
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pytest -q -n 2 tests/files tests/geometry tests/linear tests/oracle tests/compare tests/scan

manual: .venv/installed-for-tests  # into build/manual; a broken link is an error
	$(BIN)/mkdocs build

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-compile -r requirements.txt -e .
	$(BIN)/python -W ignore -m compileall -qq -j 0 -x '/tests?/' .venv/lib || true  # pip would use one core
	touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/python -m pip install -q -r requirements.txt -e ".[test]"
	touch $@
