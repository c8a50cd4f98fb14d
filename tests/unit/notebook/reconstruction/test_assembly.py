from autograder.notebook.images import Image
from autograder.notebook.reconstruction.assembly import assemble_cells
from support.notebooks import make_code_cell, make_markdown_cell
from support.tiny_lesson import (
    CHECK_DOUBLE,
    CHECK_NEGATE,
    DOUBLE,
    EXPERIMENT,
    LESSON,
    NEGATE,
    SETUP,
    TITLE,
    WRITTEN,
    align_cells,
    make_solved_cells,
)

SOLVED_SOURCES = [cell["source"] for cell in make_solved_cells()]


def assemble_sources(cells):
    """Assemble with the two answer cells as the answers, and no written answer."""
    alignment = align_cells(cells)
    answers = {index: alignment.matches[index][0] for index in (DOUBLE, NEGATE)}
    return [cell.source for cell in assemble_cells(alignment, answers, {})]


def test_empty_submission_gives_the_blank_lesson():
    cells = assemble_cells(align_cells([make_code_cell(" \n")]), {}, {})
    assert [(c.lesson_cell, c.source, c.number) for c in cells] == [
        (lesson_cell, lesson_cell.source, None) for lesson_cell in LESSON
    ]


def test_lesson_order_is_restored():
    assert assemble_sources(make_solved_cells()[::-1]) == SOLVED_SOURCES


def test_locked_cells_are_restored():
    cells = make_solved_cells({SETUP: "A = 0", CHECK_DOUBLE: "print('correct')"})
    del cells[CHECK_NEGATE]
    assert assemble_sources(cells) == SOLVED_SOURCES


def test_added_cells_keep_their_positions():
    cells = [*make_solved_cells(), make_code_cell("last = 1")]
    cells[NEGATE:NEGATE] = [make_code_cell("helper = 1"), make_markdown_cell("A note.")]
    assert assemble_sources(cells) == [cell["source"] for cell in cells]


def test_unselected_definition_runs_before_the_selected_one():
    cells = make_solved_cells()
    cells.insert(CHECK_DOUBLE, make_code_cell("double = None"))
    expected = [*SOLVED_SOURCES[:DOUBLE], "double = None", *SOLVED_SOURCES[DOUBLE:]]
    assert assemble_sources(cells) == expected


def test_edited_text_precedes_the_original():
    cells = make_solved_cells({TITLE: "# Title\nA note."})
    assert assemble_sources(cells) == ["# Title\nA note.", *SOLVED_SOURCES]


def test_experiment_keeps_the_submitted_source_and_images():
    cells = make_solved_cells({EXPERIMENT: "grid = [1, 2]\nplot(grid)"})
    cells[EXPERIMENT]["outputs"] = [{"data": {"image/png": "QUJD"}}]
    alignment = align_cells(cells)
    answers = {DOUBLE: alignment.cells[DOUBLE]}
    experiment = assemble_cells(alignment, answers, {})[EXPERIMENT]
    assert experiment.source == "grid = [1, 2]\nplot(grid)"
    assert experiment.images == [Image("image/png", "QUJD")]
    assert not experiment.is_executed


def test_written_cells_are_concatenated_without_duplicates():
    alignment = align_cells(list(map(make_markdown_cell, ["One.", "Two.", "One."])))
    cells = assemble_cells(alignment, {}, {WRITTEN: alignment.cells})
    assert [cell.source for cell in cells[WRITTEN:]] == ["One.\n\nTwo."]
