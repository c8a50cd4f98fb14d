"""A class of generated sample submissions."""

import json
import random
from pathlib import Path

from autograder.assignments.create import create_class
from autograder.atomic_write import write_atomically
from autograder.authoring.release import read_released_notebook
from autograder.authoring.solutions import fill_notebook, get_reference_answers, sample_answers
from autograder.classroom.directory import Classroom
from autograder.classroom.paths import ClassPaths, Step

DEMO_LESSONS = ["01-rnn", "02-bptt", "04-gru", "05-lstm"]
CORRECT_STUDENT = "sample-right"
# The probabilities that each of a student's answers is wrong, and blank.
ERROR_PROBABILITIES = {
    "sample-mostly-right": (0.25, 0),
    "sample-mistaken": (0.7, 0),
    "sample-unfinished": (0.2, 0.4),
}


def create_demo_class(root: Path, origin: str | None) -> Classroom:
    """Create the sample class, or reopen the one at `root`."""
    classroom = Classroom(root) if ClassPaths(root).is_class else None
    if not (classroom and CORRECT_STUDENT in classroom.list_students(DEMO_LESSONS[0])):
        classroom = create_class(root, origin, DEMO_LESSONS)
    submitted_root = classroom.paths.get_step_root(Step.SUBMITTED)
    samples: dict[Path, bytes] = {}
    for lesson in DEMO_LESSONS:
        samples |= _generate_submissions(classroom, lesson)
    for path, content in samples.items():
        if not path.exists():
            write_atomically(path, content)
    # The samples are trusted code, so the demo also runs where confinement is unavailable.
    files = (path for path in submitted_root.rglob("*") if path.is_file())
    if all(path in samples and path.read_bytes() == samples[path] for path in files):
        classroom.settings.unconfined = True
    return classroom


def get_example_feedback_file(classroom: Classroom) -> Path:
    """Return a feedback page of the demo that shows several diagnoses."""
    return classroom.paths.get_feedback_file("sample-mistaken", "04-gru", "gru")


def _generate_submissions(classroom: Classroom, lesson: str) -> dict[Path, bytes]:
    master = classroom.load_master(lesson)
    blank = read_released_notebook(classroom.paths.get_release_directory(lesson))
    notebooks = {
        CORRECT_STUDENT: fill_notebook(blank, get_reference_answers(master)),
        "sample-blank": blank,
    }
    for student, probabilities in ERROR_PROBABILITIES.items():
        answers = sample_answers(master, random.Random(student + lesson), *probabilities)
        notebooks[student] = fill_notebook(blank, answers)
    paths = {s: classroom.get_submission(s, lesson).directory / master.path.name for s in notebooks}
    return {paths[s]: json.dumps(notebook, indent=1).encode() for s, notebook in notebooks.items()}
