import pytest

from autograder.notebook.lesson import make_cell, parse_lesson
from autograder.notebook.reconstruction.alignment import (
    CellMatcher,
    join_split_cells,
    restore_cell_types,
)
from autograder.notebook.reconstruction.model import RepairLog
from support.notebooks import make_code_cell, make_markdown_cell
from support.tiny_lesson import (
    BLANK_CELLS,
    CHECK_DOUBLE,
    DOUBLE,
    DOUBLE_SOURCE,
    SETUP,
    WRITTEN,
    align_cells,
    make_graded_cell,
    make_solved_cells,
    parse_raw_cells,
)


def list_lesson_indices(alignment):
    return [alignment.lesson_indices.get(cell) for cell in alignment.cells]


def test_split_function_is_joined_in_a_copy():
    submitted = parse_raw_cells(list(map(make_code_cell, ["def f(x):", "    return x", "f(1)"])))
    joined = join_split_cells(submitted, log := RepairLog())
    assert [(c.number, c.source) for c in joined] == [(1, "def f(x):\n    return x"), (3, "f(1)")]
    assert log.repairs == ["Cell 2 continues the cell above it, so the two were joined."]
    assert submitted[0].source == "def f(x):"


@pytest.mark.parametrize("is_first_code", [True, False])
def test_code_and_markdown_are_not_joined(is_first_code):
    cells = [make_cell("def f(x):", is_first_code), make_cell("    return x", not is_first_code)]
    joined = join_split_cells(parse_raw_cells(cells), log := RepairLog())
    assert [cell.source for cell in joined] == ["def f(x):", "    return x"]
    assert log.repairs == []


def test_unedited_cells_match_without_metadata():
    cells = [make_cell(cell["source"], cell["cell_type"] == "code") for cell in BLANK_CELLS]
    assert list_lesson_indices(align_cells(cells)) == list(range(9))


@pytest.mark.parametrize(
    "cell, expected_index",
    [
        (make_graded_cell("", "a1") | {"id": "setup"}, DOUBLE),
        (make_code_cell('check("double", double)') | {"id": "setup"}, SETUP),
        (make_code_cell('  check("double", double)\n\n'), CHECK_DOUBLE),
        (make_code_cell("A = 1\nB = 2\nC = 3\nE = 5"), SETUP),
        (make_code_cell("A = 1\nB = 2\nE = 5"), None),
        (make_markdown_cell("A = 1\nB = 2\nC = 3"), None),
        (make_code_cell(BLANK_CELLS[DOUBLE]["source"] + "\n    return x"), None),
        (make_code_cell(""), None),
    ],
    ids=[
        "grade id before cell id",
        "cell id before source",
        "whitespace",
        "3 of 5 lines",
        "2 of 5 lines",
        "other cell type",
        "edited answer",
        "empty",
    ],
)
def test_match_of_one_cell(cell, expected_index):
    assert list_lesson_indices(align_cells([cell])) == [expected_index]


def test_identical_cells_match_in_order():
    cells = list(map(make_markdown_cell, ["First?", "ANSWER", "Second?", "ANSWER"]))
    alignment = CellMatcher(parse_lesson({"cells": cells})).align(parse_raw_cells(cells))
    assert list_lesson_indices(alignment) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "index, cell_type, source, is_code, repairs",
    [
        (DOUBLE, "markdown", DOUBLE_SOURCE, True, ["Cell 3 had become text. It was run as code."]),
        (DOUBLE, "markdown", "I gave up.", False, []),
        (WRITTEN, "code", "It saturates.", False, ["Cell 9 had become code. It was read as text."]),
        (WRITTEN, "code", "helper = 1", True, []),
        (SETUP, "markdown", "A = 1", False, []),
    ],
)
def test_restore_cell_types(index, cell_type, source, is_code, repairs):
    cells = make_solved_cells({index: source})
    cells[index]["cell_type"] = cell_type
    restore_cell_types(alignment := align_cells(cells), log := RepairLog())
    assert (alignment.cells[index].is_code, log.repairs) == (is_code, repairs)
