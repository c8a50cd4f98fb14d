"""The real lessons: built, graded, and free of solutions wherever students can look."""

import json
import re

import pytest

from autograder.authoring.keys import generate_hidden_key
from autograder.authoring.master import Master, find_lesson_directories
from autograder.authoring.solutions import fill_notebook, get_reference_answers
from autograder.notebook.lesson import Role, filter_by_role
from labkit import datasets
from support.classes import SampleClass
from support.commands import CHECKOUT, run_cli
from support.notebooks import find_leaked_solutions

MASTERS = [Master(directory) for directory in find_lesson_directories(CHECKOUT / "source")]
GRADED_MASTERS = [master for master in MASTERS if master.checks]


def run_for_each_master(masters):
    return pytest.mark.parametrize("master", masters, ids=lambda master: master.name)


@pytest.fixture(scope="module")
def graded_class_root(tmp_path_factory):
    root = tmp_path_factory.mktemp("course") / "class"
    run_cli("init", root, cwd=root.parent)
    for master in GRADED_MASTERS:
        sample_class = SampleClass(root, master.name)
        blank_notebook = sample_class.read_blank_notebook()
        solved_notebook = fill_notebook(blank_notebook, get_reference_answers(master))
        sample_class.submit("reference", solved_notebook)
        sample_class.submit("blank", blank_notebook)
    run_cli("grade", cwd=root)
    return root


def test_built_course_is_up_to_date():
    output = run_cli("build", "--check", cwd=CHECKOUT)
    assert output.splitlines() == [f"{master.name}: up to date" for master in MASTERS]


@run_for_each_master(GRADED_MASTERS)
def test_reference_gets_full_score_and_blank_notebook_zero(graded_class_root, master):
    sample_class = SampleClass(graded_class_root, master.name)
    points = {cell.grade_id: cell.points for cell in master.checks.values()}
    assert sample_class.read_scores() == {"reference": points, "blank": dict.fromkeys(points, 0)}
    for student in ("reference", "blank"):
        result = sample_class.load_result(student)
        assert (result.repairs, result.ambiguities, result.cell_errors) == ([], [], [])
        assert sample_class.get_feedback_path(student).is_file()


@run_for_each_master(GRADED_MASTERS)
def test_distributed_files_contain_no_solution(graded_class_root, master):
    assert find_leaked_solutions(master, [master.path])  # positive control
    release_directory = graded_class_root / "release" / master.name
    directories = [CHECKOUT / "course", CHECKOUT / "autograder", release_directory]
    paths = [path for directory in directories for path in directory.rglob("*")]
    assert find_leaked_solutions(master, paths) == []
    assert [path for path in paths if path.suffix == ".toml"] == []


@run_for_each_master(GRADED_MASTERS)
def test_lesson_has_exercises_hints_rubrics_and_a_final_check(master):
    assert len(master.checks) >= 5
    questions = filter_by_role(master.cells, Role.WRITTEN)
    assert questions
    assert all("Model answer" in cell.source and "Rubric" in cell.source for cell in questions)
    for previous, cell in zip(master.cells, master.cells[1:], strict=False):
        if cell.role is Role.ANSWER:
            assert previous.source.count("<details>") >= 2, f"{cell.exercise} needs hints"
    assert master.cells[-1].source == "check.notebook()"


@run_for_each_master(GRADED_MASTERS)
def test_scores_do_not_depend_on_bundled_datasets(master, monkeypatch, tmp_path):
    monkeypatch.setattr(datasets, "DATA", tmp_path)  # loading any data set now raises
    assert generate_hidden_key(master, seed=1).exercises.keys() == master.checks.keys()


@run_for_each_master(MASTERS)
def test_master_has_no_outputs_and_its_figures_exist(master):
    assert not any(cell.get("outputs") for cell in master.notebook["cells"])
    linked = set(re.findall(r"\]\((figures/[^)]+)\)", json.dumps(master.notebook)))
    assert linked == {f"figures/{path.name}" for path in master.directory.glob("figures/*")}


def test_quick_audit_kills_mutants_and_accepts_alternative_answers():
    totals_row = run_cli("audit", "--quick", cwd=CHECKOUT).splitlines()[-1]
    label, _exercise_count, mistake_count, *_ = totals_row.split()
    assert label == "all" and int(mistake_count) >= 150
