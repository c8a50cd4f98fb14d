"""A student's edited course of every format version works with the installed packages."""

import json

from autograder.evaluation.key import LessonKey
from autograder.student.dry_run import grade_saved_notebook
from autograder.student.progress import measure_progress
from support.commands import CHECKOUT, run_cli

EDITED, UNEDITED = "09-gpu-training", "03-gradient-flow"


def read_files(directory):
    return {p.relative_to(directory): p.read_bytes() for p in directory.rglob("*.*")}


def test_an_edited_lesson_keeps_its_score_and_diagnosis(extract_fixture):
    course = extract_fixture("course")
    dry_run = grade_saved_notebook(course / EDITED / "gpu-training.ipynb", course / EDITED)
    assert (dry_run.score, dry_run.max_score, dry_run.notes) == (23, 26, [])
    assert dry_run.unsolved_exercises == ["unroll"]
    assert dry_run.verdicts["unroll"].mistake.name == "hard-coded-cuda"
    assert "Next: `unroll`" in run_cli("check", cwd=course)


def test_start_updates_only_the_unedited_lessons(extract_fixture):
    course = extract_fixture("course")
    edited_files = read_files(course / EDITED)
    run_cli("start", "--no-launch", cwd=course)
    assert read_files(course / EDITED) == edited_files
    assert read_files(course / UNEDITED) == read_files(CHECKOUT / "course" / UNEDITED)
    lessons = [lesson.directory.name for lesson in measure_progress(course)]
    assert lessons == sorted(key.parent.name for key in CHECKOUT.glob("course/*/key.json"))


def test_restore_writes_the_blank_notebook_of_the_stored_key(extract_fixture):
    lesson = extract_fixture("course") / EDITED
    edited = (lesson / "gpu-training.ipynb").read_bytes()
    run_cli("restore", EDITED, cwd=lesson.parent)
    restored = json.loads((lesson / "gpu-training.ipynb").read_bytes())
    assert restored["cells"] and restored == LessonKey.read(lesson / "key.json").blank_notebook
    assert (lesson / "gpu-training-old-1.ipynb").read_bytes() == edited
