"""`rnn-course collect --groups`: the groups file, later downloads, and members' own uploads."""

import pytest

ROSTER = "id,name\nada,Ada Sample\nbo,Bo Sample\ncy,Alex Sample\ndi,Alex Sample\n"
GROUPS = "group,id\nRed,ada\nRed,bo\nRed,cy\n"


@pytest.fixture
def collect_groups(lms_class):
    def collect(files, groups=GROUPS, roster=ROSTER, status=0):
        options = ["--groups", lms_class.write_input_file("groups.csv", groups)]
        options += ["--roster", lms_class.write_input_file("roster.csv", roster)] if roster else []
        return lms_class.collect(files, *options, status=status)

    return collect


def test_one_members_upload_is_the_groups(lms_class, collect_groups):
    output = collect_groups({"ada.ipynb": "first", "bo.ipynb": "first"})
    assert "red: ada, bo, cy" in output and "Missing (1):\n  di" in output
    assert "1 resubmitted" in lms_class.collect({"cy.ipynb": "second"})
    assert lms_class.read_files() == {"red/toy/toy.ipynb": b"second"}


@pytest.mark.parametrize(
    "groups",
    ["Week 4\n\nTEAM;Student\nRed;ada\n red ;BO\n;cy", "name,group\nAda Sample,Red\nbo sample,Red"],
)
def test_groups_file_variants_give_the_same_members(collect_groups, groups):
    assert "  red: ada, bo\n" in collect_groups({"ada.ipynb": ""}, groups)


def test_student_who_joins_later_is_not_merged_with_a_group_of_that_name(lms_class, collect_groups):
    collect_groups({"ada.ipynb": "group"}, "group,id\n7,ada\n")
    collect_groups({"7.ipynb": "student"}, "group,id\n", "id\n7\n")
    assert lms_class.read_files() == {"7/toy/toy.ipynb": b"group", "7-2/toy/toy.ipynb": b"student"}


def test_members_with_different_uploads_keep_their_own(lms_class, collect_groups):
    output = collect_groups({"ada.ipynb": "a", "bo.ipynb": "b"})
    assert "ada, bo each keep their own" in output and "Missing (2):\n  cy" in output
    assert lms_class.read_files() == {"ada/toy/toy.ipynb": b"a", "bo/toy/toy.ipynb": b"b"}


def test_work_collected_for_one_member_moves_to_the_group(lms_class, collect_groups):
    files = {"teamred_11_501_toy.ipynb": "red"}
    assert "Give the members with --groups" in lms_class.collect(files)
    canvas_groups = "name,canvas_user_id,group_name\nAda Sample,11,Team Red\nBo Sample,12,Team Red"
    assert "Groups (1)" in collect_groups(files, canvas_groups, roster=None)
    assert lms_class.read_files() == {"team-red/toy/toy.ipynb": b"red"}
    assert list(lms_class.read_files("replaced").values()) == [b"red"]


def test_file_from_a_user_outside_the_named_group_is_not_collected(lms_class, collect_groups):
    roster = "Student,ID,Section\nAda Sample,11,A\nBo Sample,12,A\n"
    groups = "group,id\nRed,11\nBlue,12\n"
    output = collect_groups({"red_12_501_toy.ipynb": ""}, groups, roster, status=1)
    assert "bosample-12, who is not in 'Red'" in output and not lms_class.read_files()


def test_name_of_both_a_group_and_a_student_is_not_collected(collect_groups):
    output = collect_groups({"bo.ipynb": ""}, "group,id\nbo,ada\n", status=1)
    assert "both a group and a student" in output


@pytest.mark.parametrize(
    "groups, message",
    [
        ("group,id\nRed,ada\nBlue,ADA\n", "row 3: ADA is also in 'Red', in row 2"),
        ("group,name\nRed,Alex Sample\n", "row 2: Alex Sample could be cy or di"),
        ("group,id\nRed,zoe\n", "row 2: zoe is not on the roster"),
        ("id,name\nada,Ada Sample\n", "no header row with a column called group"),
    ],
)
def test_invalid_groups_file_is_refused(lms_class, collect_groups, groups, message):
    assert message in collect_groups({"ada.ipynb": ""}, groups, status=1)
    assert not lms_class.read_files() and not lms_class.execute_sql("SELECT * FROM student")


def test_graded_upload_that_moves_to_a_group_is_exported_under_the_group(graded_class):
    notebook = graded_class.read_files()["sampleada-11/toy/toy.ipynb"]
    groups = graded_class.write_input_file("groups.csv", "group,id\nRed,11\nRed,12\n")
    output = graded_class.collect({"sampleada_11_501_toy.ipynb": notebook}, "--groups", groups)
    assert "samplebo-12 has a submission, which counts and not red's" in output
    graded_class.run_cli("grade")
    graded_class.set_manual_score("red", "why", 1)
    graded_class.run_in_process("export", "toy")
    rows = graded_class.read_rows("exports/toy-grades.csv")
    assert (rows["sampleada-11"]["total"], rows["samplebo-12"]["total"]) == ("8", "")
    assert rows["sampleada-11"]["note"] == "submitted by red" and "red" not in rows


def format_attempts(day, **contents):
    return {f"HW_{s}_attempt_2027-01-{day}-09-00-00_toy.ipynb": c for s, c in contents.items()}


@pytest.mark.parametrize("has_times", [True, False])
def test_older_download_keeps_the_later_work_of_members(lms_class, collect_groups, has_times):
    older = format_attempts(20, ada="draft") if has_times else {"ada.ipynb": "draft"}
    newer = (
        format_attempts(25, ada="a", bo="b") if has_times else {"ada.ipynb": "a", "bo.ipynb": "b"}
    )
    for files in (older, newer, older):
        collect_groups(files)
    assert lms_class.read_files()["ada/toy/toy.ipynb"] == b"a"


def test_older_drafts_of_members_do_not_override_the_group(lms_class, collect_groups):
    collect_groups(format_attempts(25, ada="final", bo="final"))
    assert "a later version" in collect_groups(format_attempts(20, ada="a", bo="b"))
    assert lms_class.read_files() == {"red/toy/toy.ipynb": b"final"}


def test_anonymous_submission_is_revealed_as_a_groups(lms_class, collect_groups):
    roster = "Student,ID,Section\nAda Sample,11,A\nBo Sample,12,A\n"
    collect_groups({"anon_x7_501_toy.ipynb": "red"}, "group,id\n", roster)
    output = collect_groups({"red_11_501_toy.ipynb": "red"}, "group,id\nRed,11\nRed,12", roster)
    assert "1 unchanged" in output and "anon-x7: adasample-11, bosample-12" in output


def test_right_worksheet_replaces_the_numbers_of_another_assignments(lms_class):
    for number in (9, 1):
        text = f"Identifier,Full name,Email,Group\nParticipant {number},Ada,a@example.org,Red\n"
        roster = lms_class.write_input_file("worksheet.csv", text)
        output = lms_class.collect(
            {"Red_5_assignsubmission_file/toy.ipynb": ""}, "--roster", roster
        )
        assert "  red: ada\n" in output
