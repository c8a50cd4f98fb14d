"""The formgrader's tables and `nbgrader export` agree with `rnn-course export`."""

import csv

from support.commands import run_cli_in_process, run_program
from support.exchange import load_api
from support.masters import set_points


def read_column(path, key_column, column):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {
            r[key_column]: float(r[column]) if r[column] else None for r in csv.DictReader(file)
        }


def test_totals_have_late_penalties_omit_dropped_exercises_and_are_empty_unless_final(toy):
    toy.configure(late_percent_per_day=10)
    run_cli_in_process("deadline", "toy", "2027-01-31", "17:00", cwd=toy.root)
    for student in ("punctual", "late", "unmarked", "resubmitted"):
        toy.submit(student, toy.make_solved_notebook())
    toy.submit("damaged", b"{")
    (toy.root / "submitted/late/toy/timestamp.txt").write_text("2027-01-31 13:00:00.000000 EST")
    set_points(toy, "running_total", 0)
    run_cli_in_process("grade", cwd=toy.root, status=1)
    for student in ("punctual", "late", "resubmitted"):
        toy.set_manual_score(student, "why", 2)
    toy.set_manual_score("punctual", "running_total", 1)
    toy.submit("resubmitted", toy.read_blank_notebook())
    toy.submit("ungraded", toy.make_solved_notebook())
    with toy.open_gradebook() as gradebook:
        gradebook.add_student("absent", last_name='Sample, "Jr."')
    submitted = {"punctual": 8, "late": 7.2}
    submitted |= dict.fromkeys(["unmarked", "resubmitted", "damaged", "ungraded"])
    expected = submitted | {"absent": None}

    api = load_api(toy)
    rows = api.get_submissions("toy")
    assert {row["student"]: row["score"] for row in rows} == submitted
    assert [row["student"] for row in rows if not row["autograded"]] == ["resubmitted", "ungraded"]
    assert {row["id"]: row["score"] for row in api.get_students()} == expected
    assert {s: api.get_student_submissions(s)[0]["score"] for s in expected} == expected
    notebooks = {row["student"]: row for row in api.get_notebook_submissions("toy", "toy")}
    assert (notebooks["late"]["score"], notebooks["punctual"]["code_score"]) == (7.2, 6)
    assert api.get_student_notebook_submissions("late", "toy")[0]["score"] == 7.2
    assert api.get_assignments()[0]["average_score"] == 7.6
    assert api.get_notebooks("toy")[0]["average_score"] == 7.6

    (toy.root / "source/draft").mkdir()
    (toy.root / "source/draft/Untitled.ipynb").write_text("unfinished")
    assert "unmarked, toy: not exported" in run_program("nbgrader", "export", cwd=toy.root)
    assert read_column(toy.root / "grades.csv", "student_id", "score") == expected
    assert read_column(toy.root / "grades.csv", "student_id", "raw_score")["late"] == 8
    run_cli_in_process("export", "toy", cwd=toy.root)
    assert read_column(toy.root / "exports/toy-grades.csv", "student", "total") == expected
