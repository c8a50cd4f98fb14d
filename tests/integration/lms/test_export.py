"""`rnn-course export` and `return`: grade files and feedback for the LMS."""

import zipfile
from typing import NamedTuple

import pytest

CANVAS = (
    "Student,ID,SIS Login ID,Section,Quiz (7),Toy lesson (8),Current Score\n"
    "    Points Possible,,,,5.00,10.00,(read only)\n"
    '"Sample, Ada",11,ada,"A ""1""",4.00,{},80\n'
    '"Sample, Bo",12,bo,A,EX,,\n'
    '"Sample, Cy",13,cy,A,,,\n'
)
CANVAS_RESAVED = (
    "\ufeffSample class\r\n\r\nSTUDENT;id;Section;toy (8)\r\nPoints Possible;;;10,00\r\n"
    ";;;\r\nSample, Ada;11;A;{}"
)
MOODLE = (
    '\ufeffIdentifier,"Full name",Status,Grade,"Maximum Grade","Last modified (grade)"\n'
    '"Participant 72","Alex Sample",Submitted,{},10.00,-\n'
    '"Participant 71","Alex Sample",Submitted,{},10.00,-\n'
)
MOODLE_GERMAN = (
    'ID,"Vollständiger Name",Status,Bewertung,Bestwertung,"Zuletzt geändert (Bewertung)"\n'
    'Teilnehmer/in72,"Alex Sample",Abgegeben,{},"10,00",-\n'
    'Teilnehmer/in71,"Alex Sample",Abgegeben,{},"10,00",-\n'
)


class ExportRun(NamedTuple):
    output: str
    filled_csv: str | None


def fill_grade_file(graded_class, text, *options, status=0):
    """Run `export --into` on a grade file with the content `text`, which must stay unchanged."""
    input_path, output_path = (
        graded_class.write_input_file("lms.csv", text),
        graded_class.root / "filled.csv",
    )
    arguments = ["export", "toy", "--into", input_path, "-o", output_path, *options]
    output = graded_class.run_in_process(*arguments, status=status)
    assert input_path.read_bytes().decode() == text
    return ExportRun(output, output_path.read_bytes().decode() if output_path.exists() else None)


@pytest.mark.parametrize(
    ("template", "expected_scores"),
    [
        (CANVAS, ["9.5"]),
        (CANVAS_RESAVED, ["9,5"]),
        (MOODLE, ["7.5", "9.5"]),
        (MOODLE_GERMAN, ['"7,5"', '"9,5"']),
    ],
)
def test_only_the_score_cells_change(graded_class, template, expected_scores):
    assert fill_grade_file(graded_class, template.format("", "")).filled_csv == template.format(
        *expected_scores
    )


def test_overwritten_and_omitted_scores_are_reported(graded_class):
    output = fill_grade_file(graded_class, CANVAS.format("3")).output
    assert "Sample, Ada: 3 becomes 9.5" in output and "Sample, Cy: no submission" in output
    assert (
        "samplebo-12: needs manual grading: why" in output
        and "sample-late: has a score, but" in output
    )


def test_excused_student_is_left_unchanged(graded_class):
    assert fill_grade_file(graded_class, CANVAS.format("EX")).filled_csv == CANVAS.format("EX")


def test_different_points_possible_require_a_scale_option(graded_class):
    template = CANVAS.replace("10.00", "100.00")
    assert "Add --scale" in fill_grade_file(graded_class, template.format(""), status=1).output
    assert fill_grade_file(
        graded_class, template.format(""), "--scale"
    ).filled_csv == template.format("95")
    assert fill_grade_file(
        graded_class, template.format(""), "--no-scale"
    ).filled_csv == template.format("9.5")


@pytest.mark.parametrize(
    ("points", "expected_score"), [("2E+01", "19"), ("２０", "19"), ("1 000.00", "950")]
)
def test_points_possible_are_parsed_in_spreadsheet_formats(graded_class, points, expected_score):
    template = CANVAS.replace("10.00", points)
    assert fill_grade_file(
        graded_class, template.format(""), "--scale"
    ).filled_csv == template.format(expected_score)


@pytest.mark.parametrize("points", ["about 20", "1.000"])
def test_ambiguous_points_possible_are_rejected(graded_class, points):
    assert (
        points
        in fill_grade_file(
            graded_class, CANVAS.replace("10.00", points).format(""), status=1
        ).output
    )


def test_ambiguous_column_requires_the_column_option(graded_class):
    template = CANVAS.replace("Quiz", "Toy quiz")
    assert (
        "Several columns match"
        in fill_grade_file(graded_class, template.format(""), status=1).output
    )
    assert fill_grade_file(
        graded_class, template.format(""), "--column", "8"
    ).filled_csv == template.format("9.5")


def test_worksheet_of_another_assignment_is_rejected(graded_class):
    template = MOODLE.replace("Participant 7", "Participant 9").format("", "")
    assert "this one's worksheet" in fill_grade_file(graded_class, template, status=1).output


def test_class_csv_leaves_missing_scores_empty_and_escapes_formulas(graded_class):
    graded_class.execute_sql("UPDATE student SET first_name = '=1+1' WHERE id = 'sampleada-11'")
    graded_class.run_cli("export")
    rows = graded_class.read_rows("exports/grades.csv")
    assert (rows["sampleada-11"]["name"], rows["sampleada-11"]["toy"]) == ("'=1+1", "9.5")
    assert rows["samplebo-12"]["toy"] == rows["sample-absent"]["toy"] == ""


def test_feedback_archive_uses_lms_file_names_and_includes_manual_scores(graded_class):
    graded_class.submit("alex-sample-72", graded_class.make_submission("Changed since."))
    output = graded_class.run_in_process("return", "toy")
    assert (
        "samplebo-12: needs manual grading" in output and "alex-sample-72: changed since" in output
    )
    with zipfile.ZipFile(graded_class.root / "exports/toy-feedback.zip") as archive:
        assert set(archive.namelist()) == {
            "sampleada_LATE_11_501_feedback.html",
            "samplebo_12_502_feedback.html",
            "Alex Sample_71_assignsubmission_file_feedback.html",
            "sample-late/toy-feedback.html",
        }
        assert b"9.5 of 10 points" in archive.read("sampleada_LATE_11_501_feedback.html")


def test_cell_that_canvas_does_not_import_is_left_unchanged(graded_class):
    run = fill_grade_file(graded_class, CANVAS.format("N/A"))
    assert run.filled_csv == CANVAS.format("N/A") and "Ada: not assigned" in run.output


def test_number_that_was_collected_under_another_name_gets_no_score(graded_class):
    template = MOODLE.replace('72","Alex', '72","Bo')
    run = fill_grade_file(graded_class, template.format("", ""))
    assert run.filled_csv == template.format("", "9.5")
    assert "Bo Sample: left unchanged, since the download has 'alex sample'" in run.output


def test_blackboard_percentage_column_is_refused(graded_class):
    text = "Username,Toy [Total Pts: 10 Percentage] |8\nsample-late,\n"
    assert "display to Score" in fill_grade_file(graded_class, text, status=1).output


def test_blackboard_unicode_file_keeps_its_encoding_and_suffix(graded_class):
    template = '"Username"\t"Toy [Total Pts: 10 Score] |8"\r\n"sample-late"\t"{}"\r\n'
    path = graded_class.write_input_file(
        "gc.xls", template.format("Needs Grading").encode("utf-16")
    )
    graded_class.run_in_process("export", "toy", "--into", path)
    filled = graded_class.root / "exports/toy-gc-filled.xls"
    assert filled.read_text("utf-16", newline="") == template.format("8.55")


def test_brightspace_score_is_withheld_once_a_namesake_enrols(lms_class):
    text = "Username,Name,Toy Points Grade <Numeric MaxPoints:10>\n#alex1,Alex Sample,\n"
    files = {"2-5 - Alex Sample - Jan 30, 2027 1022 AM/toy.ipynb": lms_class.make_submission()}
    lms_class.collect(files, "--roster", lms_class.write_input_file("roster.csv", text))
    lms_class.run_cli("grade")
    lms_class.set_manual_score("alex1", "why", 3)
    assert fill_grade_file(lms_class, text).filled_csv == text.replace(",\n", ",10\n")
    run = fill_grade_file(lms_class, text := f"{text}#alex2,Alex Sample,\n")
    assert run.filled_csv == text and "score of 10 may be a namesake's" in run.output
