"""Editing a lesson's text changes no student's answer."""

import json
import shutil

import pytest

from autograder.notebook.lesson import get_source, make_cell
from support.notebooks import find_cell


def edit_master(toy, replacements):
    path = toy.root / "source/toy/toy.ipynb"
    text = path.read_text(encoding="utf-8")
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    notebook = json.loads(text)
    notebook["cells"] = [cell for cell in notebook["cells"] if get_source(cell) != "## Recap"]
    path.write_text(json.dumps(notebook), encoding="utf-8")


def read_written_answers(toy, students):
    items = {student: toy.load_result(student).items[-1] for student in students}
    with toy.open_gradebook() as gradebook:
        grades = {s: gradebook.find_grade("why", "toy", "toy", s) for s in students}
        return {s: (items[s].answer, g.score, g.needs_manual_grade) for s, g in grades.items()}


@pytest.mark.parametrize("has_history", [True, False], ids=["this release", "earlier release"])
def test_edited_text_is_not_read_as_an_answer(toy, has_history):
    solved, blank = toy.make_solved_notebook(), toy.read_blank_notebook()
    find_cell(solved, "why")["source"] = "It squashes."
    pasted = [make_cell(get_source(c), c["cell_type"] == "code") for c in solved["cells"]]
    notebooks = {"solved": solved, "pasted": {"cells": pasted}, "blank": blank}
    for student, notebook in notebooks.items():
        toy.submit(student, notebook)
    toy.run_cli("grade")
    for student in ("solved", "pasted"):
        toy.set_manual_score(student, "why", 3)
    expected = read_written_answers(toy, notebooks)
    assert (expected["pasted"], expected["blank"][1:]) == (("It squashes.", 3, False), (0, False))
    if not has_history:
        shutil.rmtree(toy.root / "private/history")
    edit_master(toy, {"Why is": "How is", "a running total": "a sum"})
    toy.submit("late", solved)
    toy.run_cli("grade")
    assert read_written_answers(toy, notebooks) == expected
    assert toy.load_result("late").items[-1].answer == "It squashes."
