import pytest

from autograder.notebook.reconstruction import CellMatcher, reconstruct_notebook
from autograder.notebook.reconstruction.answers import select_answers
from autograder.notebook.reconstruction.model import RepairLog
from autograder.notebook.reconstruction.written_answers import collect_written_answers
from support.notebooks import make_code_cell, make_markdown_cell
from support.tiny_lesson import (
    BLANK_CELLS,
    CHECK_DOUBLE,
    DOUBLE,
    DOUBLE_SOURCE,
    EXPERIMENT,
    LESSON,
    NEGATE,
    QUESTION,
    SETUP,
    WRITTEN,
    align_cells,
    make_solved_cells,
    parse_raw_cells,
)

OTHER_DOUBLE = "def double(x):\n    return x + x"
STUB = BLANK_CELLS[DOUBLE]["source"]


def select_cell_numbers(cells):
    answers = select_answers(align_cells(cells), log := RepairLog())
    return {index: cell.number for index, cell in answers.items()}, log


@pytest.mark.parametrize("cells", [make_solved_cells(), BLANK_CELLS], ids=["solved", "blank"])
def test_answer_cells_are_selected(cells):
    assert select_cell_numbers(cells) == ({DOUBLE: 3, NEGATE: 6}, RepairLog())


def test_deleted_answer_is_omitted():
    cells = make_solved_cells()
    del cells[DOUBLE]
    assert select_cell_numbers(cells) == ({NEGATE: 5}, RepairLog())


def test_added_cell_takes_precedence_over_a_stub():
    cells = [*make_solved_cells({DOUBLE: f"{STUB}  # see below"}), make_code_cell(DOUBLE_SOURCE)]
    expected_log = RepairLog(["Your answer to `double` was taken from cell 10."])
    assert select_cell_numbers(cells) == ({DOUBLE: 10, NEGATE: 6}, expected_log)


def test_conflict_selects_the_last_definition_above_the_check():
    cells = [*make_solved_cells(), make_code_cell(OTHER_DOUBLE)]
    cells.insert(CHECK_DOUBLE, make_code_cell(OTHER_DOUBLE))
    message = "`double` is answered differently in cells 3, 4, 11. The answer in cell 4 was graded."
    numbers, log = select_cell_numbers(cells)
    assert (numbers, log.repairs, log.ambiguities) == ({DOUBLE: 4, NEGATE: 7}, [], [message])
    assert (log.ambiguous_cells, list(log.review_reasons)) == ({message: ["double"]}, ["double"])


def test_copy_that_differs_only_in_comments_is_no_conflict():
    cells = [*make_solved_cells(), make_code_cell(f"{DOUBLE_SOURCE}  # a copy")]
    assert select_cell_numbers(cells) == ({DOUBLE: 3, NEGATE: 6}, RepairLog())


@pytest.mark.parametrize("answer, expected_number", [(DOUBLE_SOURCE, 3), (STUB, 5)])
def test_experiment_is_selected_only_if_there_is_no_other_implementation(answer, expected_number):
    numbers, log = select_cell_numbers(
        make_solved_cells({DOUBLE: answer, EXPERIMENT: OTHER_DOUBLE})
    )
    assert (numbers[DOUBLE], log.ambiguities) == (expected_number, [])


def collect_sources(cells):
    written = collect_written_answers(align_cells(cells), log := RepairLog())
    return [c.source for c in written.cells[WRITTEN]], written.has_unassigned_text, log.repairs


def test_blank_written_answer_is_empty():
    assert collect_sources(BLANK_CELLS) == ([], False, [])


def test_written_answer_in_its_own_cell_needs_no_repair():
    assert collect_sources(make_solved_cells({WRITTEN: "Because."})) == (["Because."], False, [])


@pytest.mark.parametrize("index", [WRITTEN, WRITTEN + 1], ids=["above", "below"])
def test_text_next_to_the_answer_cell_is_collected(index):
    cells = make_solved_cells()
    cells.insert(index, make_markdown_cell("Because."))
    repair = f"Your text in cell {index + 1} was read as a written answer."
    assert collect_sources(cells) == (["Because."], False, [repair])


def test_text_appended_to_the_question_is_collected():
    cells = make_solved_cells({QUESTION: "Why?\nBecause."})
    repair = "Your text in cell 8 was read as a written answer."
    assert collect_sources(cells) == (["Why?\nBecause."], False, [repair])


def test_text_elsewhere_is_unassigned():
    assert collect_sources([make_markdown_cell("Because."), *BLANK_CELLS]) == ([], True, [])


CODE_ANSWERS = [
    "# Because.",
    "Because it is bounded, it can't grow.",
    "tanh is bounded",
    "![](attachment:a.png)",
    '"""Because."""',
    'answer = "Because."',
    'print("Because.")',
    "%%markdown\nBecause.",
    "if it is bounded it can't grow",
    "  # Because.",
    "# eps = 5e-3",
    "eps = 5e-3",
]


@pytest.mark.parametrize("source", CODE_ANSWERS)
@pytest.mark.parametrize("is_answer_cell", [True, False], ids=["converted", "added"])
def test_text_in_a_code_cell_is_collected(source, is_answer_cell):
    cells = make_solved_cells()
    if is_answer_cell:
        cells[WRITTEN] |= {"cell_type": "code", "source": source}
    else:
        cells.append(make_code_cell(source))
    assert collect_sources(cells)[0] == [source]


@pytest.mark.parametrize("source", ["%%writefile a.py\n# constants\nK = 2", "def f(): pass"])
def test_helper_code_below_a_blank_answer_is_not_collected(source):
    assert collect_sources([*BLANK_CELLS, make_code_cell(source)]) == ([], False, [])


@pytest.mark.parametrize("source", ["# imports\nfrom math import *", "TABLE['key'] = 1", "fill()"])
def test_a_collected_cell_with_side_effects_still_runs(source):
    submitted = parse_raw_cells([*BLANK_CELLS, make_code_cell(source)])
    cells = reconstruct_notebook(CellMatcher(LESSON), submitted).cells
    assert source in [cell.source for cell in cells if cell.is_executed]


def test_a_code_cell_does_not_extend_a_markdown_answer():
    cells = [*make_solved_cells({WRITTEN: "Because."}), make_code_cell("# try it\ndouble(1)")]
    assert collect_sources(cells) == (["Because."], False, [])


@pytest.mark.parametrize("index", [SETUP, DOUBLE, CHECK_DOUBLE, EXPERIMENT])
@pytest.mark.parametrize(
    "addition, expected",
    [
        ("# Q1: because tanh is bounded", True),
        ("why = 'because tanh is bounded'", True),
        ("# 因为双曲正切函数是有界的", True),
        ("![sketch](attachment:a.png)", True),
        ("# scratch", False),
        ("# for i in range(3): print(i)", False),
        ("def f():\n    # a comment on the code\n    return 1", False),
    ],
)
def test_a_sentence_in_another_code_cell_is_unassigned(index, addition, expected):
    cells = make_solved_cells()
    cells[index]["source"] += f"\n{addition}"
    sources, has_unassigned_text, repairs = collect_sources(cells)
    assert (sources, has_unassigned_text) == ([], expected)
    assert bool(repairs) == (expected and index in (SETUP, CHECK_DOUBLE))
