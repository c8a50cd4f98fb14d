"""`rnn-course collect`: download layouts, resubmissions, identities and invalid archives."""

import shutil
import stat
import subprocess
import sys
import unicodedata
import zipfile

import pytest

from autograder.assignments.prepare import open_assignment
from autograder.classroom.directory import Classroom
from autograder.classroom.paths import ClassPaths, Step
from autograder.lms import download
from autograder.lms.collect import CollectOptions, collect_download
from autograder.lms.submission_import import ImportOutcome
from support.lms import make_zip

WORKSHEET_HEADER = "Identifier,Full name,Email address,Grade,Maximum Grade\n"


def format_moodle_path(name, participant_number):
    return f"{name}_{participant_number}_assignsubmission_file/toy.ipynb"


def read_submissions(lms_class):
    """Return the content of each student's one file."""
    return {path.split("/")[0]: content for path, content in lms_class.read_files().items()}


def reset_assignment(lms_class):
    """Make "toy" act as the next assignment: students persist, but participant numbers do not."""
    paths = ClassPaths(lms_class.root)
    shutil.rmtree(paths.get_step_root(Step.SUBMITTED))
    shutil.rmtree(paths.get_receipts_file("toy").parent)
    identities = paths.identities_file.read_text()
    assert '"toy/' in identities
    paths.identities_file.write_text(identities.replace('"toy/', '"earlier/'))


def test_canvas_download_is_collected(lms_class):
    output = lms_class.collect(
        {
            "sampleada_LATE_11_501_toy (1).ipynb": "ada",
            "示例李_12_502_work.zip": make_zip({"a/toy.ipynb": "li", "a/timestamp.txt": "2020"}),
            "samplecy_13_503_toy\x1b[2J.pdf": "",
            "sampledi_14_text.html": "",
            "stray.ipynb": "",
            "__MACOSX/._sampleada_LATE_11_501_toy.ipynb": "",
        }
    )
    assert lms_class.read_files() == {
        "sampleada-11/toy/toy.ipynb": b"ada",
        "示例李-12/toy/toy.ipynb": b"li",
    }
    assert "Missing (2):\n  samplecy-13\n  sampledi-14" in output
    assert "penalty (1):\n  sampleada-11" in output
    assert "Not collected (4)" in output and "Hidden and system files: 1" in output
    assert "samplecy_13_503_toy?[2J.pdf" in output and "\x1b" not in output
    assert ("sampleada-11", "11") in lms_class.execute_sql("SELECT id, lms_user_id FROM student")


@pytest.mark.parametrize(
    "name",
    [
        "Zoë Sample_7_assignsubmission_file_/toy.ipynb",
        "Zoë Sample_7_assignsubmission_file_toy.ipynb",
        "course/Zoë Sample_7_assignsubmission_file/deep/Toy.IPYNB.txt",
        unicodedata.normalize("NFD", format_moodle_path("Zoë Sample", 7)),
    ],
)
def test_moodle_layouts_are_recognized(lms_class, name):
    lms_class.collect({name: "zoe"})
    assert lms_class.read_files() == {"zoë-sample/toy/toy.ipynb": b"zoe"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["ada/toy.ipynb", "bo.ipynb", "toy.ipynb"], {"ada", "bo"}),
        (["week/ada/toy/toy.ipynb", "week/bo/hw_1_2_final.ipynb"], {"ada", "bo"}),
        (["week/ada.ipynb", "week/bo.ipynb"], {"ada", "bo"}),
        (["ada/toy.ipynb", "ada/scratch.ipynb", "ada/.ipynb_checkpoints/x.ipynb"], {"ada"}),
        (["=a[1]*#%?/toy.ipynb", "नमूना/toy.ipynb"], {"a-1", "नमूना"}),
        (["Ada/toy.ipynb", "ada/toy.ipynb"], {"Ada", "ada-2"}),
    ],
)
def test_plain_directory_layouts_are_recognized(lms_class, files, expected):
    for name in files:
        lms_class.write_input_file(f"in/{name}", name)
    lms_class.run_in_process("collect", "toy", lms_class.root.parent / "in")
    assert set(read_submissions(lms_class)) == expected
    assert "0 new, 0 resubmitted" in lms_class.run_in_process(
        "collect", "toy", lms_class.root.parent / "in"
    )


def test_resubmission_replaces_and_archives_the_previous_files(lms_class):
    first = {"sampleada_11_501_toy.ipynb": "first", "sampleada_11_502_more.ipynb": "more"}
    lms_class.collect(first)
    assert "1 resubmitted" in lms_class.collect({"renamedada_11_600_toy-1.ipynb": "second"})
    assert "a later version is already collected" in lms_class.collect(first)
    assert lms_class.read_files() == {"sampleada-11/toy/toy.ipynb": b"second"}
    assert sorted(lms_class.read_files("replaced").values()) == [b"first", b"more"]
    lms_class.collect(first, "--older")
    assert b"second" in lms_class.read_files("replaced").values()


def test_later_of_two_uploads_is_collected(lms_class):
    lms_class.collect(
        {"sampleada_11_99_toy.ipynb": "first", "sampleada_11_100_toy-1.ipynb": "second"}
    )
    assert read_submissions(lms_class) == {"sampleada-11": b"second"}


def test_older_moodle_download_does_not_replace_a_resubmission(lms_class):
    for version in ("first", "second", "first"):
        lms_class.collect({format_moodle_path("Ada Sample", 7): version})
    assert read_submissions(lms_class) == {"ada-sample": b"second"}


@pytest.mark.parametrize("with_roster", [False, True])
def test_anonymous_submission_keeps_its_id_when_names_are_revealed(lms_class, with_roster):
    roster = lms_class.write_input_file("roster.csv", 'Student,ID,Section\n"Sample, Ada",11,A\n')

    def collect_file(name):
        path = lms_class.write_input_file("download.zip", make_zip({name: "ada"}))
        with open_assignment(Classroom(lms_class.root), "toy") as assignment:
            options = CollectOptions(roster if with_roster else None)
            return collect_download(assignment, path, options)

    assert collect_file("LATE_anon_x7Tq2_501_toy.ipynb").missing == []
    revealed = collect_file("sampleada_11_501_toy.ipynb")
    assert revealed.outcomes == {ImportOutcome.UNCHANGED: ["anon-x7Tq2"]}
    assert revealed.missing == []
    options = ["--roster", roster] * with_roster
    output = lms_class.collect({"sampleada_11_501_toy.ipynb": "ada"}, *options)
    assert output == "toy: 0 new, 0 resubmitted, 1 unchanged.\nFormat: Canvas.\n"
    assert read_submissions(lms_class) == {"anon-x7Tq2": b"ada"}


def test_namesakes_are_distinguished_by_email_across_assignments(lms_class):
    def collect_week(a, b):
        rows = f"Participant {a},Alex Sample,a@example.org,,10\n"
        rows += f"Participant {b},Alex Sample,b@example.org,,10\n"
        files = {
            format_moodle_path("Alex Sample", a): "a",
            format_moodle_path("Alex Sample", b): "b",
        }
        lms_class.collect(
            files, "--roster", lms_class.write_input_file("worksheet.csv", WORKSHEET_HEADER + rows)
        )
        return read_submissions(lms_class)

    first = collect_week(1, 2)
    reset_assignment(lms_class)
    assert collect_week(9, 8) == first == {"alex-sample-1": b"a", "alex-sample-2": b"b"}


def test_shared_name_without_emails_is_never_matched(lms_class):
    names = ["Alex Sample", "Alex Sample", "Bo Sample"]
    lms_class.collect({format_moodle_path(name, n): "1" for n, name in enumerate(names, 1)})
    reset_assignment(lms_class)
    output = lms_class.collect(
        {format_moodle_path("Alex Sample", 8): "2", format_moodle_path("Bo Sample", 9): "2"}
    )
    assert set(read_submissions(lms_class)) == {"alex-sample-8", "bo-sample"}
    assert "stay separate: alex-sample-1, alex-sample-2, alex-sample-8" in output
    assert "by name only: bo-sample" in output


def test_worksheet_of_another_assignment_is_rejected(lms_class):
    roster = lms_class.write_input_file(
        "worksheet.csv", WORKSHEET_HEADER + "Participant 9,Ada Sample,,,10\n"
    )
    output = lms_class.collect(
        {format_moodle_path("Ada Sample", 7): ""}, "--roster", roster, status=1
    )
    assert "this one's worksheet" in output and not lms_class.read_files()


@pytest.mark.parametrize(
    "roster",
    [
        "id,name\nada,Ada Sample\nbo,Bo Sample\n",
        "id,name\nada,Ada\xa0Sample\0\nbo,Bo  Sample\nbo,Bo  Sample\n",
        "\ufeffSample class;\r\n\r\n ID ; Full_Name \r\nada;Ada Sample\r\n;\r\nbo;Bo Sample",
        "Surname\tFirst name\tE-mail\nSample\tAda\tada@example.org\nSample\tBo\tbo@example.org\n",
    ],
)
def test_roster_provides_names_and_missing_students(lms_class, roster):
    output = lms_class.collect(
        {"ada.ipynb": "", "cy.ipynb": ""}, "--roster", lms_class.write_input_file("r.csv", roster)
    )
    assert "Missing (1):\n  bo (Bo Sample)" in output and "Not on the roster: cy" in output
    assert ("ada", "Ada", "Sample") in lms_class.execute_sql(
        "SELECT id, first_name, last_name FROM student"
    )


def test_path_traversal_symlinks_and_corrupt_zips_reject_only_those_files(lms_class):
    link = zipfile.ZipInfo("cy/toy.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    files = {"../x/toy.ipynb": "", "/x/toy.ipynb": "", link: "../ada", "di.zip": "not a zip"}
    output = lms_class.collect(files | {"ada/toy.ipynb": "ada", "bo/toy.ipynb": "bo"})
    assert set(read_submissions(lms_class)) == {"ada", "bo"}
    assert (
        output.count("leads out") == 2 and "is a link" in output and "di.zip: it cannot" in output
    )


def test_symlinks_in_a_directory_are_not_followed(lms_class):
    directory = lms_class.write_input_file("in/ada.ipynb", "ada").parent
    (directory / "bo").symlink_to(lms_class.root / "source" / "toy")
    assert "bo: it is a link" in lms_class.run_in_process("collect", "toy", directory)
    assert read_submissions(lms_class) == {"ada": b"ada"}


def test_oversized_archives_are_rejected(lms_class, monkeypatch):
    monkeypatch.setattr(download, "MAX_NESTED_FILES", 1)
    files = {"ada.ipynb": "", "bo.zip": make_zip({"a.ipynb": "", "b.ipynb": ""})}
    assert "bo.zip: it expands to more than" in lms_class.collect(files)
    monkeypatch.setattr(download, "MAX_GIGABYTES", 0)
    assert "is too large" in lms_class.collect({"cy.ipynb": "x"}, status=1)
    assert set(read_submissions(lms_class)) == {"ada"}


def test_dated_files_are_separate_students_in_one_download_and_in_several(lms_class):
    output = lms_class.collect({"ada_2027_10_15.ipynb": "ada", "bo_2027_10_15.ipynb": "bo"})
    lms_class.collect({"cy_2027_10_16.ipynb": "cy"})
    assert "Format: plain." in output
    assert read_submissions(lms_class) == {"ada": b"ada", "bo": b"bo", "cy": b"cy"}


def test_known_canvas_number_under_another_name_does_not_replace_work(lms_class):
    lms_class.collect({"ada_4_1_toy.ipynb": "ada"})
    assert "not called 'bo'" in lms_class.collect({"bo_4_2_toy.ipynb": "bo"}, status=1)
    assert read_submissions(lms_class) == {"ada-4": b"ada"}


def test_namesakes_in_two_rosters_stay_separate(lms_class):
    for login in ("alex1", "alex2"):
        roster = lms_class.write_input_file("roster.csv", f"id,name\n{login},Alex Sample\n")
        lms_class.collect({f"{login}.ipynb": login}, "--roster", roster)
    assert read_submissions(lms_class) == {"alex1": b"alex1", "alex2": b"alex2"}


def test_roster_matches_ids_that_a_spreadsheet_respelled(lms_class):
    roster = lms_class.write_input_file("roster.csv", "id,name\n42,Ada Sample\nBO,Bo Sample\n")
    lms_class.collect({"0042.ipynb": "ada", "bo.ipynb": "bo"}, "--roster", roster)
    assert read_submissions(lms_class) == {"42": b"ada", "BO": b"bo"}


@pytest.mark.parametrize("encoding", ["cp850", "utf-8"], ids=["Explorer", "macOS"])
def test_zip_names_without_the_utf8_flag_are_decoded(lms_class, encoding):
    name = "José Müller".encode(encoding)
    placeholder = "x" * len(name)
    content = make_zip({f"{placeholder}/toy.ipynb": "josé", "bo/toy.ipynb": "bo"})
    path = lms_class.write_input_file("in.zip", content.replace(placeholder.encode(), name))
    lms_class.run_in_process("collect", "toy", path)
    assert set(read_submissions(lms_class)) == {"José-Müller", "bo"}


def test_notebook_is_recognized_by_its_content(lms_class):
    notebook = lms_class.make_submission()
    files = {"ada/toy.json": notebook, "ada/data.json": "{}", "ada/toy.ipynb - Colab.pdf": "%PDF"}
    lms_class.collect(files)
    assert lms_class.read_files() == {"ada/toy/toy.ipynb": notebook}


# The process ends as on SIGKILL, before the second student's directory is replaced.
KILLED_COLLECT = """
import os, sys
from autograder.cli import main
from autograder.lms import batch_import

def replace_then_exit(*arguments, replace=batch_import.replace_submission):
    replace(*arguments)
    os._exit(9)

batch_import.replace_submission = replace_then_exit
main()
"""


@pytest.mark.parametrize(
    "pattern", ["{name}_{user}_{version}0{user}_toy.ipynb", format_moodle_path("{name}", "{user}")]
)
def test_older_download_after_a_kill_keeps_the_newer_work(lms_class, pattern):
    older, newer = (
        {
            pattern.format(name=name, user=user, version=version): f"{name} {version}"
            for user, name in enumerate(["ada", "bo"], 1)
        }
        for version in (1, 2)
    )
    lms_class.collect(older)
    path = lms_class.write_input_file("newer.zip", make_zip(newer))
    command = [sys.executable, "-c", KILLED_COLLECT, "collect", "toy", path]
    assert subprocess.run(command, cwd=lms_class.root).returncode == 9
    lms_class.collect(older)
    assert sorted(lms_class.read_files().values()) == [b"ada 2", b"bo 1"]
    lms_class.collect(newer)
    assert sorted(lms_class.read_files().values()) == [b"ada 2", b"bo 2"]


def test_canvas_student_with_a_new_name_keeps_their_id(lms_class):
    lms_class.collect(
        {f"sample{n}_1{i}_50{i}_toy.ipynb": n for i, n in enumerate(["jo", "b", "c"])}
    )
    assert "1 resubmitted" in lms_class.collect({"examplejo_10_601_toy.ipynb": "new surname"})
    files = {"other_10_701_toy.ipynb": "x", "sampleb_11_501_toy.ipynb": "b"}
    lms_class.collect(files | {"samplec_12_502_toy.ipynb": "c"})
    assert read_submissions(lms_class)["samplejo-10"] == b"x"


def test_roster_that_gives_an_id_to_another_student_is_refused(lms_class):
    for name, status in (("Ada", 0), ("Bo", 1)):
        text = f"id,name,email\n1,{name} Sample,{name}@example.org\n"
        roster = lms_class.write_input_file("roster.csv", text)
        output = lms_class.collect({f"{name}.ipynb": name}, "--roster", roster, status=status)
    assert "gives Ada Sample's id 1 to Bo Sample" in output
    assert read_submissions(lms_class) == {"1": b"Ada"}


def test_emailed_files_are_ordered_by_date_after_an_lms_download(lms_class):
    lms_class.collect({"HW_ada_attempt_2027-01-31-09-12-44_toy.ipynb": "lms"})
    for day in ("05", "03"):
        lms_class.collect({f"ada_2027-02-{day}.ipynb": day})
    assert read_submissions(lms_class) == {"ada": b"05"}
