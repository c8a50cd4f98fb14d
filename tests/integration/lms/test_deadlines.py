"""`rnn-course deadline` and `extend`, and the late penalties that follow from them."""

from datetime import datetime

from support.classes import FULL_SCORES
from support.commands import run_program


def test_extension_survives_grading_and_penalty_includes_manual_scores(graded_class):
    graded_class.run_in_process("export", "toy")
    rows = graded_class.read_rows("exports/toy-grades.csv")
    assert (rows["sample-late"]["total"], rows["sample-late"]["late penalty"]) == ("8.55", "0.95")
    assert rows["sample-absent"]["total"] == ""
    assert not (graded_class.root / "feedback" / "sample-absent").exists()
    graded_class.run_in_process("extend", "toy", "sample-late", "2027-02-03", "09:00")
    graded_class.run_in_process("export", "toy")
    assert graded_class.read_rows("exports/toy-grades.csv")["sample-late"]["total"] == "9.5"


def test_nbgrader_autograde_grades_a_submission_made_after_its_extension_was_set(lms_class):
    lms_class.configure(late_percent_per_day=10)
    lms_class.run_in_process("deadline", "toy", "2027-01-31 17:00")
    lms_class.run_in_process("extend", "toy", "sample-late", "1d", "--new")
    lms_class.submit_with_timestamp("sample-late", "2027-02-02T12:00:00Z")
    run_program("nbgrader", "autograde", "toy", cwd=lms_class.root)
    assert sum(lms_class.read_scores()["sample-late"].values()) == sum(FULL_SCORES.values())
    with lms_class.open_gradebook() as gradebook:
        assert gradebook.find_submission("toy", "sample-late").total_seconds_late == 19 * 3600


def test_nbgrader_reads_the_deadline_and_extension(graded_class):
    with graded_class.open_gradebook() as gradebook:
        assert gradebook.find_submission("toy", "sample-late").duedate == datetime(2027, 2, 1, 17)


def test_unknown_or_ambiguous_student_gets_no_extension(graded_class):
    assert "Did you mean sample-late" in graded_class.run_in_process(
        "extend", "toy", "sample-lat", "1d", status=1
    )
    assert "Give the id" in graded_class.run_in_process(
        "extend", "toy", "Alex Sample", "1d", status=1
    )
