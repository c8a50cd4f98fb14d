"""One class with every kind of submission, graded in one run."""

from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

from support.classes import SampleClass
from support.commands import run_program
from support.submission_case import UNGRADED_SCORES
from support.submissions import CASES

SLOW_CASES = {
    "fills_the_disk",
    "sleeps",
    "infinite_output",
    "top_level_infinite_loop",
    "uses_torch",
    "built_in_layer",
    "plots",
}


@dataclass
class GradedClass:
    toy: SampleClass
    files_before_grading: dict[Path, bytes]
    output: str
    scores: dict[str, dict[str, float | None]]


def make_class(pristine_toy, directory, case_names):
    toy = pristine_toy.copy(directory / "class")
    toy.configure(step_seconds=4)
    for name in case_names:
        CASES[name].submit(toy)
    return toy


def read_submitted_files(toy):
    paths = (toy.root / "submitted").rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def graded(pristine_toy, tmp_path_factory):
    toy = make_class(pristine_toy, tmp_path_factory.mktemp("mixed"), CASES)
    files_before_grading = read_submitted_files(toy)
    output = toy.run_cli("grade", "--jobs", 3, status=1)
    return GradedClass(toy, files_before_grading, output, toy.read_scores())


@pytest.mark.parametrize("name", CASES)
def test_scores_and_feedback(graded, name):
    case, feedback = CASES[name], graded.toy.read_feedback(name)
    assert graded.scores[name] == case.expected_scores, feedback
    assert case.expected_feedback in feedback
    nbformat.validate(nbformat.read(graded.toy.root / "autograded" / name / "toy/toy.ipynb", 4))


def test_the_output_has_one_line_per_submission_that_needs_review(graded):
    actual = [line.partition(",")[0] for line in graded.output.splitlines() if ", toy: " in line]
    ambiguous = ["answer_copied_and_fixed", "wrong_version_tried_below_the_check", "two_versions"]
    ungraded = [name for name, case in CASES.items() if case.expected_scores == UNGRADED_SCORES]
    assert actual == sorted(ambiguous + ungraded)


def test_nbgrader_autograde_gives_the_same_scores_and_feedback(graded, pristine_toy, tmp_path):
    toy = make_class(pristine_toy, tmp_path, CASES.keys() - SLOW_CASES)
    run_program("nbgrader", "autograde", "toy", cwd=toy.root, status=None)
    run_program("nbgrader", "generate_feedback", "toy", cwd=toy.root)
    students = [path.parts[-3] for path in toy.root.glob("submitted/*/toy/toy.ipynb")]
    assert len(students) > 40
    scores = toy.read_scores()
    for student in students:
        assert scores[student] == graded.scores[student], student
        actual, expected = (
            sample_class.read_feedback(student).partition("</html>")[0]
            for sample_class in (toy, graded.toy)
        )
        assert actual == expected


def test_grading_does_not_modify_submitted_files(graded):
    assert read_submitted_files(graded.toy) == graded.files_before_grading


def test_only_a_modified_notebook_has_repairs(graded):
    def select_repairs(student):
        return BeautifulSoup(graded.toy.read_feedback(student), "html.parser").select(".repairs li")

    result = graded.toy.load_result("correct")
    assert (result.repairs, result.ambiguities, result.cell_errors) == ([], [], [])
    assert select_repairs("correct") == []
    assert len(select_repairs("renamed")) == len(graded.toy.load_result("renamed").repairs) == 1


def test_the_patch_of_the_grader_is_applied_without_error(graded):
    """Otherwise that case would score 0 without having patched anything."""
    assert graded.toy.load_result("patches_the_grader").cell_errors == []
