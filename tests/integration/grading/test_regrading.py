"""Which submissions a later run grades again, and what it preserves."""

import os
import shutil

import pytest

from support.classes import FULL_SCORES
from support.commands import run_program
from support.notebooks import find_cell
from support.submission_case import UNGRADED_SCORES, ZERO_LAYER_SCORES
from support.submissions import WRONG_LAYER


@pytest.mark.parametrize(
    ("command", "ungraded_status"),
    [(("rnn-course", "grade"), 1), (("nbgrader", "autograde", "toy"), None)],
    ids=["rnn-course", "nbgrader"],
)
def test_regrading_a_changed_submission_preserves_manual_grades(toy, command, ungraded_status):
    def regrade(notebook, status=0):
        toy.submit("sample", notebook)
        run_program(*command, cwd=toy.root, status=status)
        with toy.open_gradebook() as gradebook:
            grade = gradebook.find_grade("why", "toy", "toy", "sample")
            comment = gradebook.find_comment("why", "toy", "toy", "sample").comment
            return toy.read_scores()["sample"], grade.score, comment, grade.needs_manual_grade

    assert regrade(toy.make_solved_notebook()) == (FULL_SCORES, 0, None, True)
    toy.set_manual_score("sample", "why", 2.5)
    with toy.open_gradebook() as gradebook:
        gradebook.find_comment("why", "toy", "toy", "sample").manual_comment = "Nearly."
        gradebook.db.commit()
    wrong = toy.make_solved_notebook(layer=WRONG_LAYER)
    assert regrade(wrong) == (ZERO_LAYER_SCORES, 2.5, "Nearly.", False)
    assert regrade(b"{", ungraded_status) == (UNGRADED_SCORES, 2.5, "Nearly.", False)
    rewritten = toy.make_solved_notebook()
    find_cell(rewritten, "why")["source"] = "A different answer."
    assert regrade(rewritten) == (FULL_SCORES, 2.5, "Nearly.", True)
    toy.run_cli("grade")
    assert "Nearly." in toy.read_feedback("sample")


def test_changes_are_detected_by_content(toy):
    path = toy.submit("sample", toy.make_solved_notebook())
    assert "toy: 1 graded, 0 unchanged" in toy.run_cli("grade")
    os.utime(path, (0, 0))
    assert "toy: 0 graded, 1 unchanged" in toy.run_cli("grade")
    assert "toy: 1 graded, 0 unchanged" in toy.run_cli("grade", "toy", "--force")
    shutil.rmtree(toy.root / "feedback")
    (toy.root / "gradebook.db").unlink()
    assert "toy: 1 graded, 0 unchanged" in toy.run_cli("grade")
    assert toy.read_scores() == {"sample": FULL_SCORES}
    assert "7 of 10" in toy.read_feedback("sample")
