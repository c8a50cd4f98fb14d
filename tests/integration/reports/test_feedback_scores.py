"""The numbers on a feedback page add up, are explained, and equal those of `export`."""

import csv
import json

import pytest
from bs4 import BeautifulSoup

from support.classes import REFERENCE_ANSWERS
from support.commands import run_cli_in_process
from support.notebooks import find_cell

WRONG_LAYER = "def layer(x, W):\n    return x"
FINAL_STUDENTS = ["bonus", "late", "override", "unreadable"]


@pytest.fixture(scope="module")
def graded_class(pristine_toy, tmp_path_factory):
    """`running_total` is dropped after manual grading, which leaves 9 points."""
    toy = pristine_toy.copy(tmp_path_factory.mktemp("scores") / "class")
    toy.configure(late_percent_per_day=10)
    toy.run_cli("deadline", "toy", "2027-01-31 17:00")
    for student in ("bonus", "resubmitted"):
        toy.submit(student, toy.make_solved_notebook())
    path = toy.submit("late", toy.make_solved_notebook())
    path.with_name("timestamp.txt").write_text("2027-02-01T17:05:00Z")
    toy.submit("override", toy.make_solved_notebook(layer=WRONG_LAYER))
    toy.submit("unreadable", b"{")
    toy.run_cli("grade", status=1)
    for student in (*FINAL_STUDENTS, "resubmitted"):
        toy.set_manual_score(student, "why", 3)
    for student, grade_id, score in [
        ("late", "why", 2.333333),
        ("override", "layer", 1.5),
        ("override", "why", 4),
        ("override", "running_total", 1),
        ("resubmitted", "layer", 1),
        *(("unreadable", grade_id, 1) for grade_id in REFERENCE_ANSWERS),
    ]:
        toy.set_manual_score(student, grade_id, score)
    for student, grade_id, points in [
        ("bonus", "why", 1),
        ("bonus", "running_total", 0.5),
        ("bonus", "layer", -0.25),
        ("late", "layer", 10),
        ("resubmitted", "why", 1),
    ]:
        toy.set_extra_credit(student, grade_id, points)
    toy.set_comment("resubmitted", "why", "Good.")
    notebook = toy.make_solved_notebook(layer=WRONG_LAYER)
    find_cell(notebook, "why")["source"] = "Rewritten."
    toy.submit("resubmitted", notebook)
    master_path = toy.root / "source" / "toy" / "toy.ipynb"
    master = json.loads(master_path.read_bytes())
    find_cell(master, "running_total")["metadata"]["nbgrader"]["points"] = 0
    master_path.write_text(json.dumps(master))
    toy.run_cli("grade", status=None)
    return toy


def read_page(toy, student):
    return BeautifulSoup(toy.read_feedback(student), "html.parser")


def read_score_table(page):
    rows = page.select(".scores tbody tr, .scores tfoot tr")
    return {
        row.find().text: [cell.text for cell in row.find_all(recursive=False)[1:]] for row in rows
    }


def export_rows(toy):
    run_cli_in_process("export", "toy", cwd=toy.root)
    with (toy.root / "exports" / "toy-grades.csv").open(encoding="utf-8-sig") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("student", FINAL_STUDENTS)
def test_rows_add_up_and_equal_the_export(graded_class, student):
    exported, page = export_rows(graded_class)[student], read_page(graded_class, student)
    points = {
        name: cells[-1].replace("not counted", "0").replace("−", "-").partition(" / ")[0]
        for name, cells in read_score_table(page).items()
    }
    total = points.pop("Total")
    assert sum(map(float, points.values())) == pytest.approx(float(total), abs=1e-9)
    assert points.pop("Late penalty", "-0") == f"-{exported['late penalty']}"
    assert points == {name: exported[name] for name in (*REFERENCE_ANSWERS, "why")}
    assert total == exported["total"]
    assert page.select_one(".total b").text == f"{total} of {exported['out of']} points"


def test_extra_credit_is_explained(graded_class):
    page = read_page(graded_class, "bonus")
    assert page.select_one(".total").text.strip() == (
        "10.25 of 9 points, including 1.5 points of extra credit and a deduction of 0.25 points."
    )
    rows = read_score_table(page)
    assert rows["why"] == ["graded manually Includes 1 point of extra credit.", "4 / 3"]
    assert rows["layer"] == ["correct Includes a deduction of 0.25 points.", "1.75 / 2"]


def test_overrides_dropped_exercises_and_late_penalties_are_explained(graded_class):
    rows = read_score_table(read_page(graded_class, "override"))
    assert rows["layer"][0].endswith("The grader replaced the automatic score of 0.")
    assert rows["why"] == ["graded manually The grader gave more than the maximum.", "4 / 3"]
    assert rows["running_total"][1] == "not counted"
    reason, penalty = read_score_table(read_page(graded_class, "late"))["Late penalty"]
    assert (" ".join(reason.split()), penalty) == ("1 d 5 min after the deadline", "−3.67")


def test_outdated_manual_scores_are_not_counted(graded_class):
    page = read_page(graded_class, "resubmitted")
    assert page.select_one(".total").text.strip() == (
        "4 of 9 points so far. Answers worth 5 points still need manual grading."
    )
    rows = read_score_table(page)
    assert [rows[name][1] for name in ("layer", "layer_backward", "why")] == [
        "– / 2",
        "4 / 4",
        "– / 3",
    ]
    assert rows["why"][0].endswith("The earlier score of 3 is not counted.")
    assert page.select_one(".comment b").text == "Grader's comment on your earlier answer:"
    assert export_rows(graded_class)["resubmitted"]["total"] == ""


def test_report_has_the_totals_of_the_feedback_pages(graded_class):
    run_cli_in_process("report", "toy", cwd=graded_class.root)
    report = BeautifulSoup((graded_class.root / "reports" / "toy.html").read_bytes(), "html.parser")
    assert "Out of 9: median 9.5, mean 8.7, lowest 4, highest 14.663333." in report.text
    assert list(report.select(".histogram > div")[-1].stripped_strings) == ["3", "90+"]
