"""Renamed, copied and moved notebooks, for `rnn-course check` and the last cell."""

import json
import os

import pytest

from autograder.notebook.handout_markup import format_setup_cell
from autograder.student.lesson_directory import LessonDirectory
from autograder.student.notebook_lookup import find_notebook_lesson, select_notebook
from support.classes import REFERENCE_ANSWERS
from support.commands import run_cli_in_process
from support.kernels import execute_notebook, get_stdout
from support.notebooks import find_cell, insert_cells, make_code_cell
from support.submissions import WRONG_LAYER


def write_notebook(path, notebook, modified_seconds=None):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(notebook))
    if modified_seconds:
        os.utime(path, (modified_seconds, modified_seconds))
    return path


def run_last_cell(notebook, directory, **environment):
    return get_stdout(execute_notebook(notebook, directory, **environment).cells[-1])


@pytest.fixture
def solved(pristine_toy):
    return pristine_toy.make_solved_notebook()


@pytest.fixture
def partly_solved(pristine_toy):
    """A notebook worth 1 of 7 points."""
    return pristine_toy.make_solved_notebook(layer=None, layer_backward=None)


def test_check_finds_a_renamed_notebook_from_any_directory(toy_workspace, solved):
    (toy_workspace / "toy/toy.ipynb").unlink()
    (toy_workspace / "toy/notes").mkdir()
    write_notebook(toy_workspace / "toy/my work.ipynb", solved)
    for directory, *arguments in [("toy/notes",), ("toy", "toy"), (".", "toy/toy.ipynb")]:
        output = run_cli_in_process("check", *arguments, cwd=toy_workspace / directory)
        assert "my work.ipynb, as grading" in output and "7 of 7 autograded points" in output
    assert "7/7" in run_cli_in_process("check", "..", cwd=toy_workspace / "toy")


@pytest.mark.parametrize(
    "name", ["mine.ipynb", "notes/mine.ipynb", "05-lstm/mine.ipynb", "04-gru/a/b", "04-gru/x.json"]
)
def test_a_moved_notebook_belongs_to_its_own_lesson(workspace, name):
    (path := workspace / name).parent.mkdir(exist_ok=True)
    (workspace / "04-gru/gru.ipynb").rename(path)
    assert select_notebook(LessonDirectory(workspace / "04-gru")).path == path
    assert select_notebook(LessonDirectory(workspace / "05-lstm")).path.name == "lstm.ipynb"
    assert find_notebook_lesson(path).path == workspace / "04-gru"


def test_the_answered_copy_saved_last_is_selected(pristine_toy, lesson, solved, partly_solved):
    scratch = solved | {"cells": [make_code_cell(REFERENCE_ANSWERS["running_total"])]}
    write_notebook(lesson / "toy.ipynb", solved, 1)
    write_notebook(lesson / "toy-Copy1.ipynb", partly_solved, 2)
    write_notebook(lesson / "Untitled.ipynb", scratch, 3)
    write_notebook(lesson / "blank.ipynb", pristine_toy.read_blank_notebook(), 4)
    write_notebook(lesson / ".ipynb_checkpoints/toy-checkpoint.ipynb", solved, 5)
    output = run_cli_in_process("check", cwd=lesson.parent)
    assert "toy-Copy1.ipynb was graded. Other answers are in Untitled.ipynb, toy.ipynb." in output
    assert "Next: `layer` in toy/toy-Copy1.ipynb" in output


def test_the_blank_notebook_is_selected_after_restore(lesson, solved):
    write_notebook(lesson / "toy.ipynb", solved, 1)
    run_cli_in_process("restore", cwd=lesson)
    selection = select_notebook(LessonDirectory(lesson))
    assert (selection.path.name, selection.notes) == ("toy.ipynb", [])


def test_check_explains_a_missing_notebook(lesson):
    (lesson / "toy.ipynb").unlink()
    assert "There is no notebook of toy" in run_cli_in_process("check", cwd=lesson, status=1)


def test_check_in_the_tour_shows_progress(workspace):
    output = run_cli_in_process("check", cwd=workspace / "00-tour/figures")
    assert "00-tour has no exercises" in output and "Next: `reverse_time`" in output


def test_the_last_cell_ignores_a_stale_session_name(lesson, solved, partly_solved):
    write_notebook(lesson / "mine.ipynb", partly_solved, 1)
    write_notebook(lesson / "toy.ipynb", solved, 2)
    output = run_last_cell(partly_solved, lesson, JPY_SESSION_NAME="toy/toy.ipynb")
    assert output.startswith("The saved mine.ipynb,")
    assert output.splitlines()[-2:] == [
        "Note: mine.ipynb was graded. Other answers are in toy.ipynb.",
        "1 of 3 exercises correct: 1 of 7 autograded points.",
    ]


def test_the_last_cell_finds_the_vscode_notebook_outside_the_kernels_directory(
    toy_workspace, solved, tmp_path
):
    path = write_notebook(toy_workspace / "notes/mine.ipynb", solved, 1)
    write_notebook(toy_workspace / "toy/toy.ipynb", solved, 2)
    solved["cells"].insert(0, make_code_cell(f"__vsc_ipynb_file__ = {str(path)!r}"))
    assert run_last_cell(solved, tmp_path).startswith("The saved ../notes/mine.ipynb,")


def test_the_last_cell_finds_a_copy_uploaded_beside_the_lesson_as_on_colab(lesson, solved):
    (lesson / "toy.ipynb").unlink()
    write_notebook(lesson.parent / "Copy of toy (1).ipynb", solved)
    assert "7 of 7 autograded points" in run_last_cell(solved, lesson.parent)


def test_a_handouts_notebook_runs_from_a_subdirectory(lesson, solved):
    solved["cells"].insert(0, make_code_cell(format_setup_cell("toy")))
    path = write_notebook(lesson / "drafts/mine.ipynb", solved)
    executed = execute_notebook(solved, path.parent, allow_errors=False)
    assert get_stdout(executed.cells[-1]).startswith("The saved drafts/mine.ipynb,")


def test_the_last_cell_warns_of_each_difference_in_either_direction(pristine_toy, lesson):
    def make_notebook(axis_expression, **answers):
        total = "def running_total(xs):\n    return np.cumsum(xs, AXIS)"
        notebook = pristine_toy.make_solved_notebook(running_total=total, **answers)
        return insert_cells(notebook, "layer-answer", make_code_cell(f"AXIS = {axis_expression}"))

    write_notebook(lesson / "toy.ipynb", make_notebook("1"))
    running = make_notebook("-2", layer=WRONG_LAYER)
    for grade_id in ("layer_backward-answer", "layer_backward"):
        running["cells"].remove(find_cell(running, grade_id))
    assert run_last_cell(running, lesson).splitlines()[-5:-1] == [
        "Warning: this kernel and the saved toy.ipynb differ. Only the file is graded.",
        '  layer is "not correct yet" in this kernel, and "correct" in the file.',
        "  running_total: the code of `AXIS` is not the same.",
        "  Answered in the file, but not run here: layer_backward.",
    ]
