"""A pasted image is part of a written answer."""

import csv
import json

import pytest

from support.commands import run_cli_in_process
from support.images import attach_image, format_inline_image, read_image_widths
from support.notebooks import find_cell, insert_cells, make_markdown_cell


def make_jupyter_notebook(toy, width):
    notebook = toy.make_solved_notebook()
    attach_image(find_cell(notebook, "why"), width)
    return notebook


def make_colab_notebook(toy, width):
    notebook = toy.make_solved_notebook()
    find_cell(notebook, "why")["source"] = format_inline_image(width)
    return notebook


def make_adjacent_notebook(toy, width):
    cell = attach_image(make_markdown_cell(""), width)
    return insert_cells(toy.read_blank_notebook(), "why", cell)


def make_edited_question_notebook(toy, width):
    notebook = toy.read_blank_notebook()
    question = notebook["cells"][notebook["cells"].index(find_cell(notebook, "why")) - 1]
    question["source"] = f"{''.join(question['source'])}\n{format_inline_image(width)}"
    return notebook


BUILDERS = {
    "adjacent": make_adjacent_notebook,
    "colab": make_colab_notebook,
    "edited-question": make_edited_question_notebook,
    "jupyter": make_jupyter_notebook,
}


def submit_and_grade(toy, width):
    for student, make_notebook in BUILDERS.items():
        toy.submit(student, make_notebook(toy, width))
    toy.run_cli("grade")


def list_pending_students(toy):
    with toy.open_gradebook() as gradebook:
        grades = {s: gradebook.find_grade("why", "toy", "toy", s) for s in BUILDERS}
        return [student for student, grade in grades.items() if grade.needs_manual_grade]


@pytest.fixture(scope="module")
def graded_class(pristine_toy, tmp_path_factory):
    toy = pristine_toy.copy(tmp_path_factory.mktemp("images") / "class")
    submit_and_grade(toy, 31)
    return toy


@pytest.fixture
def scored_class(graded_class, tmp_path):
    toy = graded_class.copy(tmp_path / "class")
    for student in BUILDERS:
        toy.set_manual_score(student, "why", 2)
    return toy


@pytest.mark.parametrize("student", BUILDERS)
def test_image_alone_is_an_answer_in_feedback_and_the_formgrader(graded_class, student):
    assert student in list_pending_students(graded_class)
    assert read_image_widths(graded_class.read_feedback(student)) == [31]
    autograded = json.loads(
        (graded_class.root / f"autograded/{student}/toy/toy.ipynb").read_bytes()
    )
    assert read_image_widths(find_cell(autograded, "why")["source"]) == [31]


def test_replaced_image_outdates_the_manual_score_and_the_sheet(scored_class):
    toy = scored_class
    run_cli_in_process("sheet", "toy", "why", cwd=toy.root)
    with (toy.root / "sheets" / "toy-why.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["note"] for row in rows} == {"The answer has an image: see the formgrader."}
    with (toy.root / "filled.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *((row | {"mark": 3}).values() for row in rows)])

    submit_and_grade(toy, 32)
    assert list_pending_students(toy) == list(BUILDERS)
    assert read_image_widths(toy.read_feedback("colab")) == [32]
    output = run_cli_in_process("marks", "filled.csv", cwd=toy.root, status=1)
    assert output.count("the answer has changed since the sheet was exported") == len(BUILDERS)


def test_unchanged_image_keeps_the_manual_score(scored_class):
    toy = scored_class
    resaved = make_jupyter_notebook(toy, 31)
    bundle = find_cell(resaved, "why")["attachments"]["image.png"]
    bundle["image/png"] = [bundle["image/png"][:40] + "\n", bundle["image/png"][40:] + "\n"]
    toy.submit("jupyter", resaved)
    path = toy.root / "private" / "results" / "toy" / "colab.json"
    result = json.loads(path.read_bytes())
    for item in result["items"]:
        del item["images"]  # an earlier result has no such field
    path.write_text(json.dumps(result))
    toy.run_cli("grade", "--force")
    assert list_pending_students(toy) == []
