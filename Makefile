PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/mcts-rl demo

# Compiled code checks no array bounds, so the tests of the kernels run again with checks on.
test: .venv/installed-for-tests
	$(BIN)/pytest
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q tests/test_games.py tests/test_search.py \
		tests/test_records.py tests/test_bradley_terry.py

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "mcts-rl needs Python 3.11 or later: try make demo PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	@touch $@ .venv/installed
