"""A nine-cell lesson in memory, for testing each reconstruction step alone."""

from autograder.notebook.lesson import make_cell, parse_lesson
from autograder.notebook.reader import parse_cells
from autograder.notebook.reconstruction import CellMatcher

# The index of each lesson cell. In an unedited notebook, its number is one higher.
TITLE, SETUP, DOUBLE, CHECK_DOUBLE, EXPERIMENT, NEGATE, CHECK_NEGATE, QUESTION, WRITTEN = range(9)

DOUBLE_SOURCE = "def double(x):\n    return 2 * x"
NEGATE_SOURCE = "def negate(x):\n    return -x"


def make_graded_cell(source, grade_id, is_code=True, **fields):
    return make_cell(source, is_code) | {"metadata": {"nbgrader": {"grade_id": grade_id, **fields}}}


BLANK_CELLS = [
    make_cell("# Title", is_code=False),
    make_cell("import math\nA = 1\nB = 2\nC = 3\nD = 4", is_code=True) | {"id": "setup"},
    make_graded_cell("def double(x):\n    raise NotImplementedError()", "a1", solution=True),
    make_graded_cell('check("double", double)', "double", grade=True, points=2),
    make_cell("grid = [1, 2]", is_code=True) | {"id": "grid", "metadata": {"tags": ["experiment"]}},
    make_graded_cell("def negate(x):\n    raise NotImplementedError()", "a2", solution=True),
    make_graded_cell('check("negate", negate)', "negate", grade=True, points=1),
    make_cell("Why?", is_code=False),
    make_graded_cell("YOUR ANSWER HERE", "why", False, solution=True, grade=True, points=3),
]
LESSON = parse_lesson({"cells": BLANK_CELLS})


def make_solved_cells(sources=None):
    """Return the cells as JSON, with both exercises answered and `sources` set by index."""
    sources = {DOUBLE: DOUBLE_SOURCE, NEGATE: NEGATE_SOURCE} | (sources or {})
    return [cell | {"source": sources.get(i, cell["source"])} for i, cell in enumerate(BLANK_CELLS)]


def parse_raw_cells(raw_cells):
    return parse_cells({"cells": raw_cells}, "tiny.ipynb")


def align_cells(raw_cells):
    return CellMatcher(LESSON).align(parse_raw_cells(raw_cells))
