"""`rnn-course sheet` and `marks`: manual grading in a spreadsheet."""

import csv
import io

import pytest

SHEET = "sheets/toy-why.csv"
ADA, BO = "sampleada-11", "samplebo-12"


def fill_sheet(graded_class, edits, delimiter=",", title="", header_case=str):
    """Write a copy of the sheet with `edits` by student, reversed and with a blank row."""
    if not (graded_class.root / SHEET).exists():
        graded_class.run_in_process("sheet", "toy", "why")
    rows = [row | edits.get(student, {}) for student, row in graded_class.read_rows(SHEET).items()]
    text = io.StringIO()
    lines = [map(header_case, rows[0]), [], *(row.values() for row in reversed(rows))]
    csv.writer(text, delimiter=delimiter).writerows(lines)
    return graded_class.write_input_file("filled.csv", title + text.getvalue())


def export_total(graded_class, student):
    graded_class.run_in_process("export", "toy")
    return graded_class.read_rows("exports/toy-grades.csv")[student]["total"]


def test_sheet_contains_the_rubric_and_escapes_formulas(graded_class):
    graded_class.run_in_process("sheet", "toy", "why")
    row = graded_class.read_rows(SHEET)[ADA]
    assert row["answer"].startswith("'=1+1") and "Three points" in row["rubric"]
    output = graded_class.run_in_process("marks", SHEET)
    assert "Marks: 0. Comments: 0. Still to grade: 1." in output
    (graded_class.root / SHEET).write_text("a grader's scores")
    assert "may contain marks" in graded_class.run_in_process("sheet", "toy", "why", status=1)


@pytest.mark.parametrize(
    ("score_text", "csv_options"),
    [
        ("1.5", {}),
        (" 1,50", {"delimiter": ";", "title": "\ufeffWeek 1\n\n", "header_case": str.upper}),
    ],
)
def test_scores_and_comments_are_imported(graded_class, score_text, csv_options):
    sheet = fill_sheet(
        graded_class, {BO: {"mark": score_text, "comment": "Close;\nsay why"}}, **csv_options
    )
    output = graded_class.run_in_process("marks", sheet)
    assert "Marks: 1. Comments: 1. Still to grade: 0." in output
    assert "Marks: 0. Comments: 0." in graded_class.run_in_process("marks", sheet)
    assert export_total(graded_class, BO) == "8.5"
    assert graded_class.execute_sql("SELECT * FROM grade WHERE needs_manual_grade") == []
    graded_class.run_in_process("return", "toy")
    assert "say why" in graded_class.read_feedback(BO)


@pytest.mark.parametrize(
    ("edit", "expected_message"),
    [
        ({"mark": "3.5"}, "not between 0 and 3"),
        ({"mark": "-1"}, "not between 0 and 3"),
        ({"mark": "nan"}, "not a number"),
        ({"mark": "1", "student": ADA}, "columns sorted"),
        ({"mark": "1", "key": ""}, "key is missing"),
    ],
)
def test_invalid_row_is_reported_and_the_others_are_imported(graded_class, edit, expected_message):
    output = graded_class.run_in_process(
        "marks", fill_sheet(graded_class, {BO: edit, ADA: {"mark": "0"}}), status=1
    )
    assert expected_message in output
    assert (export_total(graded_class, BO), export_total(graded_class, ADA)) == ("", "7")


def test_score_entered_after_the_export_is_not_overwritten(graded_class):
    graded_class.run_in_process(
        "marks", fill_sheet(graded_class, {BO: {"mark": "1"}, ADA: {"mark": "3"}})
    )
    output = graded_class.run_in_process(
        "marks", fill_sheet(graded_class, {BO: {"mark": "2"}}), status=1
    )
    assert "Rejected (1)" in output and "entered meanwhile" in output
    assert (export_total(graded_class, BO), export_total(graded_class, ADA)) == ("8", "10")


def test_score_for_an_earlier_answer_is_neither_imported_nor_exported(graded_class):
    sheet = fill_sheet(graded_class, {ADA: {"mark": "3"}})
    graded_class.collect(
        {"sampleada_11_600_toy-1.ipynb": graded_class.make_submission("Another sample answer.")}
    )
    assert "changed since it was graded" in graded_class.run_in_process("marks", sheet, status=1)
    assert export_total(graded_class, ADA) == ""
    graded_class.run_cli("grade")
    assert "answer has changed" in graded_class.run_in_process("marks", sheet, status=1)
    assert export_total(graded_class, ADA) == ""
    (graded_class.root / SHEET).unlink()
    graded_class.run_in_process("marks", fill_sheet(graded_class, {ADA: {"mark": "2.5"}}))
    assert export_total(graded_class, ADA) == "9.5"


def test_excel_plain_csv_imports_marks_and_keeps_a_comment_that_it_cannot_spell(graded_class):
    graded_class.run_in_process("marks", fill_sheet(graded_class, {ADA: {"comment": "See ∂h"}}))
    (graded_class.root / SHEET).unlink()
    sheet = fill_sheet(graded_class, {BO: {"mark": "1", "comment": "Très bien"}})
    sheet.write_bytes(sheet.read_text().encode("cp1252", "replace"))
    assert "Marks: 1. Comments: 1." in graded_class.run_in_process("marks", sheet)
    comments = graded_class.execute_sql("SELECT manual_comment FROM comment")
    assert {("See ∂h",), ("Très bien",)} <= set(comments)
