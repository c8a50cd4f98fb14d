import pytest

from autograder.notebook.reconstruction.model import ReconstructedCell, RepairLog
from autograder.notebook.reconstruction.repairs import log_ignored_code, log_restored_structure
from support.tiny_lesson import (
    BLANK_CELLS,
    CHECK_DOUBLE,
    CHECK_NEGATE,
    DOUBLE,
    EXPERIMENT,
    LESSON,
    NEGATE,
    SETUP,
    TITLE,
    align_cells,
    make_solved_cells,
)

RESTORED = "Locked cells that were changed or missing were restored as released."
REORDERED = "Cells that had been moved were run in the lesson's order."
MAGICS = "Lines such as `%pip`, `%timeit` and `!ls` do nothing in grading."
INTERACTIVE = "`input()` and `breakpoint()` do not wait in grading."


def swap_cells(first_index, second_index):
    cells = make_solved_cells()
    cells[first_index], cells[second_index] = cells[second_index], cells[first_index]
    return cells


@pytest.mark.parametrize(
    "cells, expected",
    [
        (make_solved_cells(), []),
        (make_solved_cells({TITLE: "# Edited", EXPERIMENT: "grid = []"}), []),
        (make_solved_cells({SETUP: "A = 0"}), [RESTORED]),
        (make_solved_cells()[:CHECK_NEGATE], [RESTORED]),
        (swap_cells(DOUBLE, NEGATE), [REORDERED]),
        (swap_cells(CHECK_DOUBLE, CHECK_NEGATE), [REORDERED]),
    ],
    ids=["solved", "unlocked edits", "edited setup", "no check", "moved answers", "moved checks"],
)
def test_log_restored_structure(cells, expected):
    alignment = align_cells(cells)
    answers = {index: alignment.matches[index][0] for index in (DOUBLE, NEGATE)}
    log_restored_structure(alignment, answers, log := RepairLog())
    assert log.repairs == expected


@pytest.mark.parametrize(
    "index, source, expected",
    [
        (DOUBLE, "%pip install x", [MAGICS]),
        (DOUBLE, "x = input()", [INTERACTIVE]),
        (DOUBLE, "!ls\nbreakpoint()", [MAGICS, INTERACTIVE]),
        (DOUBLE, "input = [1]\nprint(input)", []),
        (EXPERIMENT, "%timeit input()", []),
    ],
)
def test_ignored_code_is_logged_once(index, source, expected):
    cells = [ReconstructedCell(LESSON[index], source, True, number=n) for n in (1, 2)]
    log_ignored_code(align_cells(BLANK_CELLS), cells, log := RepairLog())
    assert log.repairs == expected
