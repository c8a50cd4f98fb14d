import pytest

from autograder.errors import UserError
from autograder.lms.attribution import attribute_files
from support.downloads import make_context, make_files

ATTEMPT = "attempt_2027-01-31-09-12-44"


@pytest.mark.parametrize(
    "paths, platform, expected_ids",
    [
        ("ann_1_5_a.ipynb bo_2_6_a.ipynb cy.ipynb", "Canvas", "ann bo"),
        ("ann/hw_1_2_a.ipynb bo/a.ipynb cy/a.ipynb", "plain", "ann bo cy"),
        ("ann_1_5_a.ipynb cy.ipynb", "Canvas", "ann"),
        ("ann/hw_1_2_a.ipynb bo/a.ipynb", "plain", "ann bo"),
        ("ann/hw_4_1_a.ipynb bo/hw_4_2_a.ipynb", "plain", "ann bo"),
        ("Ann_1_assignsubmission_file/hw_1_2_a.ipynb bo/a.ipynb", "Moodle", "ann"),
        ("ann_1_5_a.ipynb a.pdf b.pdf", "Canvas", "ann"),
        ("ann_1_5_a.pdf", "Canvas", "ann"),
        ("ann_1_5_a.ipynb ._ann_1_5_a.ipynb", "Canvas", "ann"),
        ("ann_2027_10_15.ipynb bo_2027_10_15.ipynb cy_2027_10_16.ipynb", "plain", "ann bo cy"),
        ("ann_10_15_2027.ipynb", "plain", "ann"),
        ("ann_4_1_gru.ipynb bo_4_2_gru.ipynb", "plain", "ann_4_1 bo_4_2"),
        ("ann_111_4_gru.ipynb bo_222_4_gru.ipynb", "plain", "ann_111_4 bo_222_4"),
        (
            "a_1_5_a.ipynb b_2_6_a.ipynb c_3_7_a.ipynb d_9_8_a.ipynb e_9_9_a.ipynb",
            "Canvas",
            "a b c",
        ),
        (f"HW_4_201_{ATTEMPT}_a.ipynb HW_4_202_{ATTEMPT}_a.ipynb", "Blackboard", "201 202"),
        (f"ann_1_5_HW_ann_{ATTEMPT}_a.ipynb bo_2_6_a.ipynb", "Canvas", "ann bo"),
    ],
)
def test_all_files_together_decide_the_platform(paths, platform, expected_ids):
    attribution = attribute_files(make_files(paths.split()), make_context())
    assert attribution.platform.name == platform
    assert [result.identity.proposed_id for result in attribution.files] == expected_ids.split()


def test_roster_of_another_lms_rules_out_canvas():
    context = make_context(roster_platform="Moodle")
    assert attribute_files(make_files(["ann_1_5_a.ipynb"]), context).platform.name == "plain"


def test_unattributed_notebook_is_rejected():
    files = make_files(["ann_1_5_a.ipynb", "cy.ipynb"])
    attribute_files(files, make_context())
    assert [file.rejection for file in files] == [None, "its name does not identify a student"]


def test_mixed_download_is_refused():
    files = make_files(["ann_1_5_a.ipynb", "Bo_1_assignsubmission_file/a.ipynb"])
    with pytest.raises(UserError, match="mixes files from Canvas and Moodle"):
        attribute_files(files, make_context())


def test_course_and_student_numbers_are_not_canvas_ids():
    paths = [f"cs_101_2023100{n}_gru.ipynb" for n in range(3)]
    assert attribute_files(make_files(paths), make_context()).platform.name == "plain"
    context = make_context({"login:20231000": "", "login:20231001": ""})
    results = attribute_files(make_files(paths[:2]), context).files
    assert [result.identity.proposed_id for result in results] == ["20231000", "20231001"]
