PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test test-first test-second test-lowest lint

demo: .venv/installed
	$(BIN)/mcts-rl demo

# Two halves of about equal length run side by side, and share what they compile. Our compiled code
# checks no array bounds, so they turn the checks on. With both cores busy, torch's threads would
# only wait for each other. Without bytecode, each process that a test starts takes seconds longer.
FIRST := $(patsubst %,tests/test_%.py,auto rules peeking beliefs twins snapshots turns mixing skat \
	orbits missions flights trajectory honesty startup other_libraries copies learning parallel_search \
	minimax tuning studies browser_session rules_mistakes mission_reports)
PYTEST := PYTHONDONTWRITEBYTECODE= NUMBA_BOUNDSCHECK=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q

test: .venv/installed-for-tests
	@$(MAKE) --no-print-directory --jobs 2 --keep-going test-first test-second

test-first:
	$(PYTEST) $(FIRST)

test-second:
	$(PYTEST) $(addprefix --ignore=,$(FIRST))

# The tests again, with the lowest version that pyproject.toml allows of each dependency.
test-lowest:
	$(PYTHON) -m venv .venv-lowest
	MCTS_RL_COMPILE=0 .venv-lowest/bin/pip install --quiet --editable '.[test]' $$($(PYTHON) .ci/lowest.py)
	@$(MAKE) --no-print-directory --jobs 2 --keep-going BIN=.venv-lowest/bin test-first test-second

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/structure.py

# The manual and the reference, in site/.
docs: .venv/installed-for-tests
	$(BIN)/mkdocs build

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "mcts-rl needs Python 3.11 or later: try make demo PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	@echo 'Installing, and compiling the search for this machine. This takes a few minutes.'
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/installed-for-tests: pyproject.toml | $(BIN)/pip
	MCTS_RL_COMPILE=0 $(BIN)/pip install --quiet --no-compile --editable '.[test]'
	@touch $@
