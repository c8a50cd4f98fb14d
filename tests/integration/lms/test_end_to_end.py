"""Two assignments, from handout to the LMS, through the command line alone."""

import csv
import json
import shutil
import zipfile

from bs4 import BeautifulSoup

from autograder.authoring.solutions import fill_notebook
from support.classes import REFERENCE_ANSWERS, TOY_CHECKOUT, SampleClass
from support.commands import run_cli
from support.lms import read_csv

WRONG_AXIS = REFERENCE_ANSWERS["running_total"].replace("axis=1", "axis=0")
WRONG_ANSWERS = REFERENCE_ANSWERS | {"running_total": WRONG_AXIS}
GRADEBOOK = """\
Student,ID,SIS Login ID,Section,week-1 (501),week-2 (502),Essay (503)
    Points Possible,,,,10,10,20
"Lovelace, Ada",1001,ada,A,,,17
"Müller, Bo",1002,bo,A,,,12
"Young, Cy",1003,cy,B,,,
"""


def test_two_assignments_from_handout_to_lms_export(tmp_path):
    for week in ("week-1", "week-2"):
        shutil.copytree(TOY_CHECKOUT / "source" / "toy", tmp_path / "masters" / "source" / week)
    run_cli("init", "class", "--from", "masters", cwd=tmp_path)
    sample_class = SampleClass(tmp_path / "class", "week-1")
    sample_class.configure(time_zone="America/New_York", late_percent_per_day=10)
    root, gradebook = sample_class.root, tmp_path / "gradebook.csv"
    gradebook.write_text(GRADEBOOK, encoding="utf-8")

    def release_handout(week):
        """Return a function from the answers to a submission of the handout's notebook."""
        sample_class.run_cli("handout", week)
        with zipfile.ZipFile(root / "handouts" / f"{week}.zip") as handout:
            blank = json.loads(handout.read(f"{week}/toy.ipynb"))
        return lambda answers, written: json.dumps(fill_notebook(blank, answers, written))

    def grade_manually(week, **scores_by_answer):
        sample_class.run_cli("sheet", week, "why")
        rows = read_csv(sheet := root / "sheets" / f"{week}-why.csv")
        with sheet.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0].keys())
            writer.writeheader()
            for row in rows:
                if row["answer"] in scores_by_answer:
                    row |= {"mark": scores_by_answer[row["answer"]], "comment": f"Read in {week}."}
                writer.writerow(row)
        assert "Still to grade: 0" in sample_class.run_cli("marks", sheet)

    def export_feedback(week):
        sample_class.run_cli("return", week)
        with zipfile.ZipFile(root / "exports" / f"{week}-feedback.zip") as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    def read_report_sections():
        sample_class.run_cli("report")
        report = BeautifulSoup((root / "reports" / "class.html").read_bytes(), "html.parser")
        return report("section")

    # The first assignment is collected from Canvas, which applies its own late penalty.
    make_submission = release_handout("week-1")
    with zipfile.ZipFile(tmp_path / "submissions.zip", "w") as download:
        download.writestr(
            "lovelaceada_1001_71_toy.ipynb", make_submission(REFERENCE_ANSWERS, "squashing")
        )
        download.writestr(
            "müllerbo_LATE_1002_72_toy (1).ipynb", make_submission(WRONG_ANSWERS, "chance")
        )
    output = sample_class.run_cli("collect", "week-1", "../submissions.zip", "--roster", gradebook)
    assert "Young" in output.partition("Missing (1)")[2]
    sample_class.run_cli("grade")
    assert "needs manual grading: why" in sample_class.run_cli("export", "week-1")
    assert read_report_sections()[0].select(".pending")
    grade_manually("week-1", squashing=3, chance=0.5)
    pages = export_feedback("week-1")
    [bo_page] = [page for name, page in pages.items() if name.startswith("müllerbo_LATE_1002_72_")]
    assert len(pages) == 2 and "6.5 of 10 points" in bo_page
    assert "Read in week-1." in bo_page and "over the batch, not over time" in bo_page

    # The second is in submitted/ with timestamps, as nbgrader's exchange writes it.
    make_submission = release_handout("week-2")
    sample_class.run_cli("deadline", "week-2", "2027-02-01 17:00")
    sample_class.run_cli("extend", "week-2", "cy", "2d")
    for student, answers, timestamp in [
        ("lovelaceada-1001", REFERENCE_ANSWERS, "2027-02-01T21:59:00Z"),
        ("müllerbo-1002", REFERENCE_ANSWERS, "2027-02-01T22:01:00Z"),
        ("youngcy-1003", WRONG_ANSWERS, "2027-02-03T09:00:00Z"),
    ]:
        (directory := root / "submitted" / student / "week-2").mkdir(parents=True)
        (directory / "toy.ipynb").write_text(make_submission(answers, "squashing"))
        (directory / "timestamp.txt").write_text(timestamp)
    output = sample_class.run_cli("grade")
    assert "week-1: 0 graded, 2 unchanged" in output and "week-2: 3 graded" in output
    grade_manually("week-2", squashing=3)
    pages = export_feedback("week-2")
    assert len([page for page in pages.values() if "after a late penalty of 1." in page]) == 1

    first, second = read_report_sections()
    assert "lowest 6.5, highest 10" in first.text and "lowest 9, highest 10" in second.text
    assert "wrong-axis" in second.select_one("table.mistakes").text
    assert first.select(".pending") == second.select(".pending") == []

    sample_class.run_cli("export", "--into", gradebook)
    filled_rows = read_csv(root / "exports" / "gradebook-filled.csv")
    assert [list(row.values())[-3:] for row in filled_rows[1:]] == [
        ["10", "10", "17"],
        ["6.5", "9", "12"],
        ["", "9", ""],
    ]
