"""`rnn-course check` on a whole course, and its cache of verdicts."""

import json

import pytest

from autograder.evaluation.key import LessonKey
from support.classes import REFERENCE_ANSWERS
from support.commands import run_cli
from support.notebooks import find_cell

WRONG_BACKWARD = "def layer_backward(*_): return 0, 0"


def test_progress_reflects_the_saved_notebook(pristine_toy, lesson, save_notebook):
    assert "○○○" in run_cli("check", cwd=lesson.parent)
    assert "ooo" in run_cli("check", cwd=lesson.parent, env={"PYTHONIOENCODING": "ascii"})
    save_notebook(pristine_toy.make_solved_notebook(layer_backward=WRONG_BACKWARD))
    output = run_cli("check", cwd=lesson.parent)
    assert "✓✗✓" in output
    assert "Next: `layer_backward`" in output
    save_notebook(pristine_toy.make_solved_notebook())
    assert "You have finished" in run_cli("check", cwd=lesson.parent)


@pytest.fixture
def execution_marker(pristine_toy, save_notebook, tmp_path):
    """Save a notebook whose code creates this file. A dry run is unconfined, so it can."""
    path = tmp_path / "executed"
    layer = f"open({str(path)!r}, 'w').close()\n{REFERENCE_ANSWERS['layer']}"
    save_notebook(pristine_toy.make_solved_notebook(layer=layer, layer_backward=WRONG_BACKWARD))
    return path


def append_to_cell(lesson, grade_id, text):
    path = lesson / "toy.ipynb"
    notebook = json.loads(path.read_bytes())
    find_cell(notebook, grade_id)["source"] += text
    path.write_text(json.dumps(notebook))


def edit_written_answer(lesson):
    append_to_cell(lesson, "why", " Another sentence.")


def edit_code(lesson):
    append_to_cell(lesson, "running_total-answer", "\nunused = 1")


def edit_checks(lesson):
    with (lesson / "checks.py").open("a") as checks:
        checks.write("UNUSED = 1\n")


def edit_key(lesson):
    key = LessonKey.read(lesson / "key.json")
    key.exercises["layer"].rtol *= 2
    key.write(lesson / "key.json")


def delete_cache(lesson):
    (lesson / ".last-check.json").unlink()


def corrupt_cache(lesson):
    (lesson / ".last-check.json").write_text("{")


def test_cached_verdicts_are_reused_while_the_code_is_unchanged(lesson, execution_marker):
    expected = run_cli("check", cwd=lesson.parent)
    assert "✓✗✓" in expected
    execution_marker.unlink()
    assert run_cli("check", cwd=lesson.parent) == expected
    edit_written_answer(lesson)
    assert run_cli("check", cwd=lesson.parent) == expected
    assert not execution_marker.exists()


@pytest.mark.parametrize("change", [edit_code, edit_checks, edit_key, delete_cache, corrupt_cache])
def test_a_change_invalidates_the_cache(lesson, execution_marker, change):
    expected = run_cli("check", cwd=lesson.parent)
    execution_marker.unlink()
    change(lesson)
    assert run_cli("check", cwd=lesson.parent) == expected
    assert execution_marker.exists()
