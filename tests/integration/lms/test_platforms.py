"""Each platform's download, groups, grade file and feedback, through the command line."""

import zipfile

import pytest

from support.commands import run_program
from support.lms import read_csv
from support.lms_files import (
    SAMPLE_PLATFORMS,
    SampleStudent,
    SampleTerm,
    Upload,
    format_groups_file,
)

# Team Red has the number of Ada, who is in Team Blue. Ed submits alone, and Flo not at all.
ADA, BO, CY, DI, ED, FLO = STUDENTS = [
    SampleStudent("Ada", "Sample", "ada", 1, "Team Blue"),
    SampleStudent("Bo", "Sample", "bo", 2, "Team Red"),
    SampleStudent("Cy", "Müller", "20231001", 3, "Team Red"),
    SampleStudent("Di", "Sample", "di", 4, "Team Blue"),
    SampleStudent("Ed", "Sample", "ed", 5),
    SampleStudent("Flo", "Sample", "flo", 6),
]
UPLOADS = [
    Upload(CY, 1, 0, "first"),
    Upload(BO, 1, 1, "toy"),
    Upload(DI, 2, 2, "toy (1)"),
    Upload(ED, None, 3, "toy"),
]
BLANK_ANSWERS = [["layer", "layer_backward"], [], ["layer"], ["layer_backward"]]  # by serial
EXPECTED_SCORES = ["7", "9.5", "9.5", "7", "4", ""]


@pytest.mark.parametrize("platform", SAMPLE_PLATFORMS, ids=lambda platform: platform.name)
def test_each_member_gets_the_score_and_feedback_of_their_group(lms_class, platform):
    def make_notebook(upload):
        return lms_class.make_submission(**dict.fromkeys(BLANK_ANSWERS[upload.serial], "pass"))

    term = SampleTerm(STUDENTS, UPLOADS)
    roster = lms_class.write_input_file("roster.csv", platform.format_grade_file(term))
    groups = lms_class.write_input_file("groups.csv", format_groups_file(term))
    options = ["--roster", roster, *["--groups", groups] * platform.needs_groups_file]
    output = lms_class.collect(platform.make_download(term, make_notebook), *options)
    assert output.startswith("toy: 3 new") and f"Format: {platform.name}." in output
    assert "Groups (2)" in output and "Missing (1)" in output
    lms_class.run_cli("grade")
    for submitter in (path.name for path in (lms_class.root / "submitted").iterdir()):
        score = {"team-red": 2.5, "team-blue": 2}.get(submitter, 1)
        lms_class.set_manual_score(submitter, "why", score)

    path = lms_class.root / "filled.csv"
    options = [] if platform.name == "plain" else ["--into", roster]
    lms_class.run_in_process("export", "toy", "-o", path, *options)
    scores = platform.read_scores(path.read_text())
    assert [scores[student.email] for student in STUDENTS] == EXPECTED_SCORES

    if platform.name == "plain":
        run_program("nbgrader", "export", cwd=lms_class.root)
        rows = {row["email"]: row["score"] for row in read_csv(lms_class.root / "grades.csv")}
        assert rows == scores

    lms_class.run_in_process("return", "toy")
    with zipfile.ZipFile(lms_class.root / "exports/toy-feedback.zip") as archive:
        for student, score in zip(STUDENTS[:-1], EXPECTED_SCORES, strict=False):
            [name] = (n for n in archive.namelist() if platform.is_recipient(term, n, student))
            assert f"{score} of 10 points" in archive.read(name).decode()
