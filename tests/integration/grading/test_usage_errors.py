"""An instructor's mistakes in arguments, settings and the layout of submitted/."""

import pytest

from support.commands import run_cli


def test_an_unknown_assignment_is_a_one_line_error(toy):
    [message] = toy.run_cli("grade", "04-gru", status=1).splitlines()
    assert "no assignment 04-gru. This class has: toy" in message


def test_grading_outside_a_class_is_a_one_line_error(tmp_path):
    [message] = run_cli("grade", cwd=tmp_path, status=1).splitlines()
    assert "is not a class directory" in message


def test_an_unknown_setting_is_a_one_line_error(toy):
    toy.configure(step_second=3)
    [message] = toy.run_cli("grade", status=1).splitlines()
    assert "c.Grading.step_second is not a setting" in message


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [(["class"], "already exists"), (["new", "--from", "nowhere"], "neither a checkout")],
)
def test_init_with_a_bad_path_is_a_one_line_error(toy, arguments, expected):
    _progress, message = run_cli("init", *arguments, cwd=toy.root.parent, status=1).splitlines()
    assert expected in message


def test_misnamed_submission_directories_are_reported(toy):
    (toy.root / "submitted/sample/Toy").mkdir(parents=True)
    toy.submit("caf\udce9", toy.make_solved_notebook())
    output = toy.run_cli("grade")
    assert "submitted/sample/Toy: not graded" in output
    assert "caf?: not graded" in output
