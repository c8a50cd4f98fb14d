"""Commands recover from damaged or missing files, and say why they cannot."""

import pytest

from support.classes import FULL_SCORES


@pytest.fixture
def graded(toy):
    toy.submit("sample", toy.make_solved_notebook())
    toy.run_cli("grade")
    return toy


def test_a_manual_score_stays_final_after_runs_that_could_not_grade(graded):
    graded.set_manual_score("sample", "why", 2)
    timestamp = graded.root / "submitted/sample/toy/timestamp.txt"
    for text in ("soon", "later"):
        timestamp.write_text(text)
        graded.run_cli("grade", status=1)
    timestamp.unlink()
    graded.run_cli("grade")
    with graded.open_gradebook() as gradebook:
        submission = gradebook.find_submission("toy", "sample")
        assert (submission.score, submission.needs_manual_grade) == (9, False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("keys/toy/prepared.json", "{"),
        ("results/toy/sample.json", "{}"),
        ("keys/toy/key.json", None),
    ],
)
def test_a_damaged_generated_file_is_regenerated(graded, name, content):
    path = graded.root / "private" / name
    path.unlink() if content is None else path.write_text(content)
    graded.run_cli("grade")
    assert len(path.read_text()) > 100 and graded.read_scores() == {"sample": FULL_SCORES}


def test_report_recreates_a_missing_gradebook(graded):
    (graded.root / "gradebook.db").unlink()
    graded.run_cli("report")
    assert "1 submitted, 0 graded" in (graded.root / "reports/class.html").read_text("utf-8")


def test_a_dot_is_not_an_assignment(toy):
    assert "no assignment ." in toy.run_cli("grade", ".", status=1)


def test_a_sheet_without_rows_gives_the_reason(toy):
    toy.submit("sample", b"{")
    assert "not graded yet" in toy.run_cli("return", "toy", status=1)
    toy.run_cli("grade", status=1)
    assert "not valid JSON" in toy.run_cli("sheet", "toy", status=1)


def test_a_sheet_row_of_an_unknown_assignment_is_rejected_alone(graded):
    graded.run_cli("sheet", "toy")
    key = (graded.root / "sheets/toy-why.csv").read_text("utf-8").strip().rpartition(",")[2]
    (graded.root / "marks.csv").write_text(f"mark,comment,key\n1,,other-{key}\n2,,{key}\n")
    output = graded.run_cli("marks", "marks.csv", status=1)
    assert output.startswith("Marks: 1.") and "no assignment other-toy" in output
