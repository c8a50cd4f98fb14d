PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: start demo test quick lessons audit benchmark

start: $(READY)
	$(BIN)/rnn-course start

demo: $(READY)
	$(BIN)/rnn-course demo

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy autograder course/labkit benchmarks
	for checks in source/*/checks.py; do $(BIN)/mypy --no-error-summary $$checks || exit 1; done
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadfile

# The unit tests alone, in under a minute.
quick: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 8 tests/unit

# Every master from top to bottom, experiments included.
lessons: $(READY)
	$(BIN)/pytest -q --durations 0 -m whole_lessons

audit: $(READY)
	$(BIN)/rnn-course audit --survivors

benchmark: $(READY)
	$(BIN)/python benchmarks/grading.py

$(READY): requirements.txt pyproject.toml .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e ".[dev]"
	touch $@
