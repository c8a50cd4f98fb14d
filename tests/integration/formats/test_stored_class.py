"""A class directory and a handout of every format version open with nothing lost."""

import csv
import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from autograder.authoring.solutions import fill_notebook
from autograder.formats.migrations import FORMAT_VERSION
from support.classes import FULL_SCORES, REFERENCE_ANSWERS, SampleClass
from support.commands import run_cli, run_program
from support.notebooks import find_cell

STORED_MANUAL_GRADES = {
    "alex-sample-71": (1, None),
    "sample-late": (3, None),
    "sampleada-11": (2.5, "Nearly."),
}
SHEET_GRADES = {"alex-sample-72": (0.5, None), "samplebo-12": (2, "Name the range.")}
FINAL_TOTALS = {
    "alex-sample-71": "8",
    "alex-sample-72": "5.5",
    "anon-x7Tq2": "0",
    "sample-late": "9",
    "sampleada-11": "9.5",
    "samplebo-12": "8",
    "samplecy-13": "",
}


@pytest.fixture
def stored(extract_fixture):
    return SampleClass(extract_fixture("class"))


def read_grade_rows(path):
    """Return the rows of an exported CSV. Notes are prose, so only their presence is kept."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {r["student"]: r | {"note": bool(r["note"])} for r in csv.DictReader(file)}


def export_grades(stored):
    stored.run_cli("export", "toy")
    return read_grade_rows(stored.root / "exports/toy-grades.csv")


def read_manual_grades(stored):
    with stored.open_gradebook() as gradebook:
        students = [submission.student_id for submission in gradebook.assignment_submissions("toy")]
        grades = {
            student: (
                gradebook.find_grade("why", "toy", "toy", student).manual_score,
                gradebook.find_comment("why", "toy", "toy", student).manual_comment,
            )
            for student in students
        }
    return {student: grade for student, grade in grades.items() if grade != (None, None)}


def read_user_files(stored):
    directories = ("submitted", "replaced", "sheets")
    paths = (path for name in directories for path in (stored.root / name).rglob("*"))
    return {path: path.read_bytes() for path in paths if path.is_file()}


def collect_files(stored, files, *options):
    with zipfile.ZipFile(stored.root.parent / "download.zip", "w") as download:
        for name, content in files.items():
            download.writestr(name, content)
    return stored.run_cli("collect", "toy", download.filename, *options)


def test_export_gives_the_same_grades_before_and_after_regrading(stored, fixture_directory):
    expected, scores = read_grade_rows(fixture_directory / "grades.csv"), stored.read_scores()
    user_files = read_user_files(stored)
    assert export_grades(stored) == expected
    stored.run_cli("grade", "--force", status=1)  # one notebook is unreadable
    assert export_grades(stored) == expected
    assert stored.read_scores() == scores
    assert read_manual_grades(stored) == STORED_MANUAL_GRADES
    assert read_user_files(stored) == user_files
    assert (stored.root / "private/format").read_text() == f"{FORMAT_VERSION}\n"


@pytest.mark.parametrize("regrade_first", [False, True])
def test_an_outstanding_marking_sheet_is_imported(stored, regrade_first):
    if regrade_first:
        stored.run_cli("grade", "--force", status=1)
    stored.run_cli("marks", "sheets/toy-why.csv")
    assert read_manual_grades(stored) == STORED_MANUAL_GRADES | SHEET_GRADES
    assert {s: row["total"] for s, row in export_grades(stored).items()} == FINAL_TOTALS


def test_stored_results_keep_their_diagnoses(stored):
    result = stored.load_result("samplebo-12")
    verdict = next(item.verdict for item in result.items if item.grade_id == "running_total")
    assert (verdict.credit, verdict.mistake.name, verdict.error) == (0, "wrong-axis", None)
    assert verdict.stdout.startswith("shape (") and verdict.failing_case.startswith("all sizes")
    assert any(map(any, verdict.diff.mismatches))
    assert len(result.ambiguities) == 1 and result.fingerprint.limits == (7.5, 300, 1024)
    result = stored.load_result("alex-sample-72")
    assert "ZeroDivisionError" in result.items[0].verdict.error
    assert "NameError" in result.cell_errors[0]
    assert "not valid JSON" in stored.load_result("samplecy-13").error


def test_feedback_goes_back_under_the_stored_lms_names(stored):
    stored.run_cli("return", "toy")
    with zipfile.ZipFile(stored.root / "exports/toy-feedback.zip") as archive:
        assert set(archive.namelist()) == {
            "Alex Sample_71_assignsubmission_file_feedback.html",
            "Alex Sample_72_assignsubmission_file_feedback.html",
            "anon_x7Tq2_505_feedback.html",
            "sample-late/toy-feedback.html",
            "sampleada_LATE_11_501_feedback.html",
            "samplebo_12_503_feedback.html",
            "samplecy_13_504_feedback.html",
        }
        page = archive.read("sampleada_LATE_11_501_feedback.html").decode()
    assert "9.5 of 10 points" in page and "Nearly." in page
    stored.run_cli("report")
    assert "wrong-axis" in (stored.root / "reports/class.html").read_text("utf-8")


def test_stored_identities_and_receipts_recognize_later_downloads(stored):
    user_files = read_user_files(stored)
    anonymous = (stored.root / "submitted/anon-x7Tq2/toy/toy.ipynb").read_bytes()
    output = collect_files(
        stored, {"renamedada_11_400_toy.ipynb": "earlier", "sampledi_14_505_toy.ipynb": anonymous}
    )
    assert output.startswith("toy: 0 new, 0 resubmitted, 1 unchanged.")
    assert read_user_files(stored) == user_files
    collect_files(stored, {"Alex Sample_72_assignsubmission_file/toy.ipynb": "later"})
    assert (stored.root / "submitted/alex-sample-72/toy/toy.ipynb").read_text() == "later"
    assert "alex-sample-71" in stored.run_cli("extend", "toy", "alex.a@example.org", "1d")


@pytest.mark.parametrize("command", [("rnn-course", "grade"), ("nbgrader", "autograde", "toy")])
def test_a_stored_result_shows_that_a_manually_graded_answer_changed(stored, command):
    notebook = json.loads((stored.root / "submitted/sampleada-11/toy/toy.ipynb").read_bytes())
    find_cell(notebook, "why")["source"] = "Another answer."
    stored.submit("sampleada-11", notebook)
    run_program(*command, cwd=stored.root, status=1)  # one notebook is unreadable
    totals = {student: row["total"] for student, row in export_grades(stored).items()}
    assert (totals["sampleada-11"], totals["alex-sample-71"]) == ("", "8")
    assert read_manual_grades(stored) == STORED_MANUAL_GRADES


def test_a_solved_handout_gets_full_scores_everywhere(stored, extract_fixture):
    directory = extract_fixture("handout") / "toy"
    notebook = fill_notebook(json.loads((directory / "toy.ipynb").read_bytes()), REFERENCE_ANSWERS)
    (directory / "toy.ipynb").write_text(json.dumps(notebook))
    # With `-c`, the working directory comes first on sys.path, so the carried package is used.
    program = "import autograder.student as s; print(s.__file__); s.Checker('toy').notebook()"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=directory, text=True)
    assert output.startswith(str(directory)) and "3 of 3 exercises correct" in output
    shutil.rmtree(directory / "autograder")
    assert "3 of 3 exercises correct" in run_cli("check", "toy.ipynb", cwd=directory)
    stored.submit("sample-new", notebook)
    stored.run_cli("grade", status=1)
    result = stored.load_result("sample-new")
    assert stored.read_scores()["sample-new"] == FULL_SCORES
    assert result.repairs + result.ambiguities + result.cell_errors == []


def test_a_class_from_a_later_release_is_refused_unchanged(toy):
    (toy.root / "private/format").write_text(f"{FORMAT_VERSION + 1}\n")
    toy.submit("sample", toy.make_solved_notebook())
    assert f"format version {FORMAT_VERSION + 1}" in toy.run_cli("grade", status=1)
    assert toy.read_scores() == {}
