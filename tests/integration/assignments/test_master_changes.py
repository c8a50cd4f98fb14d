"""Changing an assignment inside a class, before and after it has submissions."""

import re

import pytest

from autograder.authoring.master import Master
from autograder.authoring.solutions import fill_notebook, get_reference_answers
from autograder.classroom.directory import Classroom
from autograder.gradebook.grades import read_grades
from support.classes import FULL_SCORES, REFERENCE_ANSWERS, SampleClass
from support.commands import CHECKOUT, run_cli
from support.masters import edit_master
from support.notebooks import find_cell, make_code_cell


def make_nbgrader_cell(source, grade_id, **overrides):
    flags = {"grade": False, "solution": False, "locked": False, "task": False} | overrides
    metadata = {"nbgrader": {"grade_id": grade_id, "schema_version": 3, **flags}}
    return make_code_cell(source) | {"id": grade_id, "metadata": metadata}


def read_total(sample_class, student):
    """Return nbgrader's score and max_score, and check that the feedback page shows them."""
    with sample_class.open_gradebook() as gradebook:
        submission = gradebook.find_submission(sample_class.assignment, student)
        score, max_score = submission.score, submission.max_score
    assert f"{score:g} of {max_score:g} points" in sample_class.read_feedback(student)
    return score, max_score


def read_pending_cells(sample_class):
    """Return the ids of the cells that await manual grading, by student."""
    grades = read_grades(Classroom(sample_class.root), sample_class.assignment)
    return {student: grades[student].pending_cells for student in grades}


def test_authoring_guide_example_adds_an_exercise(tmp_path):
    guide = (CHECKOUT / "docs" / "authoring.md").read_text(encoding="utf-8")
    section = guide.partition("## Add an exercise")[2].partition("\n## ")[0]
    answer, test, checks, mistakes = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    run_cli("init", "class", "--lessons", "01-rnn", cwd=tmp_path)
    sample_class = SampleClass(tmp_path / "class", "01-rnn")
    source = sample_class.root / "source" / "01-rnn"
    with edit_master(sample_class) as master:
        master["cells"][-1:-1] = [
            make_nbgrader_cell(answer, "mean_state-answer", solution=True),
            make_nbgrader_cell(test, "mean_state", grade=True, locked=True, points=2),
        ]
    for name, addition in {"checks.py": checks, "mistakes.toml": mistakes}.items():
        with (source / name).open("a", encoding="utf-8") as file:
            file.write(f"\n{addition}")
    sample_class.run_cli("handout", "01-rnn")

    reference = get_reference_answers(Master(source))["mean_state"]
    blank_notebook = sample_class.read_blank_notebook()
    stub = "".join(find_cell(blank_notebook, "mean_state-answer")["source"])
    assert "hs.mean(" in reference and "hs.mean(" not in stub
    wrong = reference.replace("hs.mean(", "hs.sum(")
    sample_class.submit("ada", fill_notebook(blank_notebook, {"mean_state": reference}))
    sample_class.submit("bo", fill_notebook(blank_notebook, {"mean_state": wrong}))
    sample_class.run_cli("grade")
    scores = {student: row["mean_state"] for student, row in sample_class.read_scores().items()}
    assert scores == {"ada": 2, "bo": 0}
    assert "A mean does not." in sample_class.read_feedback("bo")


@pytest.fixture
def graded_class(toy):
    """Ada's answers are correct. Bo's `running_total` is correct only for positive inputs."""
    toy.submit("ada", toy.make_solved_notebook())
    positive_only = REFERENCE_ANSWERS["running_total"].replace("(xs, ", "(abs(xs), ")
    toy.submit("bo", toy.make_solved_notebook(running_total=positive_only))
    toy.run_cli("grade")
    toy.set_manual_score("ada", "why", 2.5)
    toy.set_manual_score("bo", "why", 1)
    toy.set_manual_score("bo", "layer_backward", 3)
    return toy


def test_changed_points_changed_check_and_dropped_exercise_each_regrade(graded_class):
    def grade_and_read_totals():
        graded_class.run_cli("grade")
        assert read_pending_cells(graded_class) == {"ada": [], "bo": []}
        return [read_total(graded_class, student) for student in ("ada", "bo")]

    with edit_master(graded_class) as master:
        find_cell(master, "layer")["metadata"]["nbgrader"]["points"] = 5
    assert grade_and_read_totals() == [(12.5, 13), (9, 13)]

    checks = graded_class.root / "source" / "toy" / "checks.py"
    signed = "draw.normal(s.N, s.T, s.D)"
    checks.write_text(checks.read_text().replace(signed, f"abs({signed})"))
    assert grade_and_read_totals() == [(12.5, 13), (10, 13)]

    with edit_master(graded_class) as master:
        find_cell(master, "running_total")["metadata"]["nbgrader"]["points"] = 0
    assert grade_and_read_totals() == [(11.5, 12), (9, 12)]
    assert "not counted" in graded_class.read_feedback("bo")


def test_adding_a_cell_after_grading_is_rejected_and_preserves_scores_and_release(graded_class):
    def read_release():
        return {
            path.name: path.read_bytes() for path in graded_class.released_notebook.parent.iterdir()
        }

    before = graded_class.read_scores(), read_release()
    with edit_master(graded_class) as master:
        master["cells"].append(make_nbgrader_cell("SIZE = 3", "late-addition", locked=True))
    [line] = graded_class.run_cli("grade", status=1).splitlines()
    assert "cannot be added or removed" in line and "0 points" in line
    assert (graded_class.read_scores(), read_release()) == before

    with edit_master(graded_class) as master:
        master["cells"].pop()
    graded_class.run_cli("grade")
    assert [read_total(graded_class, student) for student in ("ada", "bo")] == [(9.5, 10), (6, 10)]


def test_grade_written_answers_setting_disables_manual_grading(toy):
    toy.submit("ada", toy.make_solved_notebook())
    assert "1 to grade manually" in toy.run_cli("grade")
    assert read_pending_cells(toy) == {"ada": ["why"]}
    toy.configure(grade_written_answers=False)
    rows = [line.split() for line in toy.run_cli("grade").splitlines()]
    assert ["ada", "7", "7", "3/3"] in rows  # the row has no notes
    assert read_pending_cells(toy) == {"ada": []}
    assert toy.read_scores() == {"ada": FULL_SCORES} and read_total(toy, "ada") == (7, 7)
    assert "A sample answer" in toy.read_feedback("ada")
