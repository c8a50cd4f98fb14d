import random

from autograder.notebook.lesson import make_cell
from autograder.notebook.reconstruction import CellMatcher, reconstruct_notebook
from support.notebooks import make_code_cell
from support.tiny_lesson import (
    DOUBLE_SOURCE,
    LESSON,
    NEGATE_SOURCE,
    make_solved_cells,
    parse_raw_cells,
)


def test_answers_are_found_in_any_order_without_metadata():
    rng, matcher = random.Random(0), CellMatcher(LESSON)
    cells = [make_cell(c["source"], c["cell_type"] == "code") for c in make_solved_cells()]
    for _ in range(100):
        rng.shuffle(cells)
        reconstruction = reconstruct_notebook(matcher, parse_raw_cells(cells))
        assert [cell.lesson_cell for cell in reconstruction.cells] == LESSON
        assert reconstruction.answered_sources == [DOUBLE_SOURCE, NEGATE_SOURCE]
        assert reconstruction.matches_lesson


def test_unrelated_notebook_does_not_match():
    submitted = parse_raw_cells([make_code_cell("def triple(x): return 3 * x")])
    assert not reconstruct_notebook(CellMatcher(LESSON), submitted).matches_lesson
