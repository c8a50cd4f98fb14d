"""The short path through the real lessons: Run All, and the next task."""

import copy
import json
import shutil

import pytest

from autograder.authoring.master import Master
from autograder.authoring.solutions import fill_notebook, get_reference_answers
from autograder.evaluation.verdict import OutputVerdict, Verdict
from autograder.notebook.lesson import Role, parse_lesson
from autograder.student.full_path import find_full_path_tasks
from autograder.student.locations import list_lessons
from autograder.student.progress import find_next_task, measure_progress
from support.commands import CHECKOUT
from support.kernels import execute_notebook, get_stdout

FULL_PATH_LESSON = "02-bptt"
FULL_PATH_EXERCISES = {
    "04-gru": {"gru_step_backward", "gru_backward"},
    "05-lstm": {"lstm_step_backward", "lstm_backward"},
    "06-pytorch": {"rnn_step_function"},
}


def make_short_path_notebook(lesson, **wrong_answers):
    answers = get_reference_answers(Master(CHECKOUT / "source" / lesson))
    answers |= dict.fromkeys(FULL_PATH_EXERCISES[lesson]) | wrong_answers
    [path] = (CHECKOUT / "course" / lesson).glob("*.ipynb")
    return fill_notebook(json.loads(path.read_bytes()), answers)


def run_all_cells(lesson, notebook, tmp_path, allow_errors=False):
    directory = shutil.copytree(CHECKOUT / "course" / lesson, tmp_path / lesson)
    next(directory.glob("*.ipynb")).write_text(json.dumps(notebook))
    return execute_notebook(notebook, directory, allow_errors)


@pytest.fixture(scope="module")
def blank_progress():
    return measure_progress(CHECKOUT / "course")


@pytest.fixture
def progress(blank_progress):
    return {lesson.directory.name: copy.deepcopy(lesson) for lesson in blank_progress}


def answer_task(lesson, name, is_correct=True):
    if name in lesson.dry_run.verdicts:
        lesson.dry_run.verdicts[name] = Verdict(name, outputs=[OutputVerdict("y", is_correct)])
    else:
        lesson.dry_run.unanswered_questions.remove(name)


def complete_suggested_tasks(progress):
    """Solve each next task until there is none, and return them by lesson."""
    tasks = {name: set() for name in progress}
    while task := find_next_task(list(progress.values())):
        tasks[task.notebook.parent.name].add(task.name)
        answer_task(progress[task.notebook.parent.name], task.name)
    return tasks


def test_the_marked_sections_are_those_of_the_syllabus():
    tasks = {c.name: find_full_path_tasks(c.cells) for c in list_lessons(CHECKOUT / "course")}
    assert {name: tasks[name] for name in tasks if tasks[name]} == FULL_PATH_EXERCISES


def test_the_next_task_covers_exactly_the_short_path(progress):
    expected = {
        name: set(lesson.open_tasks) - FULL_PATH_EXERCISES.get(name, set())
        for name, lesson in progress.items()
    }
    assert complete_suggested_tasks(progress) == expected | {FULL_PATH_LESSON: set()}


def test_starting_lesson_2_selects_the_full_path(progress):
    for name in list(progress["01-rnn"].open_tasks):
        answer_task(progress["01-rnn"], name)
    task = find_next_task(list(progress.values()))
    assert (task.notebook.name, task.skipped_lesson.name) == ("gradient-flow.ipynb", "02-bptt")
    answer_task(progress[FULL_PATH_LESSON], progress[FULL_PATH_LESSON].open_tasks[0])
    expected = {name: set(lesson.open_tasks) for name, lesson in progress.items()}
    assert complete_suggested_tasks(progress) == expected


def test_abandoning_lesson_2_returns_to_the_short_path(progress):
    for name in (FULL_PATH_LESSON, "03-gradient-flow"):
        answer_task(progress[name], progress[name].open_tasks[0], is_correct=False)
    tasks = complete_suggested_tasks(progress)
    assert tasks[FULL_PATH_LESSON] == tasks["04-gru"] & FULL_PATH_EXERCISES["04-gru"] == set()


@pytest.mark.parametrize("lesson", FULL_PATH_EXERCISES)
def test_run_all_reaches_the_last_cell(lesson, tmp_path):
    notebook = make_short_path_notebook(lesson)
    cells = parse_lesson(notebook)
    last_check = max(index for index, cell in enumerate(cells) if cell.role is Role.CHECK)
    # The experiments below the last exercise are slow, and `make lessons` runs them.
    del notebook["cells"][last_check + 1 : -1]
    executed = run_all_cells(lesson, notebook, tmp_path)
    outputs = [get_stdout(cell) for cell in executed.cells if cell.cell_type == "code"]
    assert any(text.startswith("Skipped: this cell needs") for text in outputs)
    count = len([cell for cell in cells if cell.role is Role.CHECK])
    summary = f"{count - len(FULL_PATH_EXERCISES[lesson])} of {count} exercises correct"
    assert outputs[-1].splitlines()[-1].startswith(summary)


def test_a_wrong_full_path_answer_still_stops_its_experiment(tmp_path):
    wrong = {name: f"def {name}(*_): return 0" for name in FULL_PATH_EXERCISES["04-gru"]}
    notebook = make_short_path_notebook("04-gru", **wrong)
    notebook["cells"] = [
        cell.raw
        for cell in parse_lesson(notebook)
        if cell.role is not Role.EXPERIMENT or '"gru_backward")' in cell.source
    ]
    executed = run_all_cells("04-gru", notebook, tmp_path, allow_errors=True)
    errors = {o.evalue for c in executed.cells for o in c.get("outputs", []) if "evalue" in o}
    assert errors == {
        "This cell needs gru_step_backward, gru_backward: get the check to pass first."
    }
