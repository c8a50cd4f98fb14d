"""Generating distinct correct, wrong and incomplete submissions, with saved plots."""

import base64
import functools
import io
import json
import random
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from autograder.atomic_write import write_atomically
from autograder.authoring.master import Master
from autograder.authoring.release import read_released_notebook
from autograder.authoring.solutions import fill_notebook, sample_answers
from autograder.classroom.paths import ClassPaths, Step
from autograder.notebook.lesson import Role, filter_by_role, parse_lesson


class StudentProfile(NamedTuple):
    """A fraction of the class, and the probabilities that each answer is wrong, and blank."""

    weight: float
    wrong_probability: float
    blank_probability: float


PROFILES = [
    StudentProfile(0.35, 0.0, 0.0),
    StudentProfile(0.40, 0.25, 0.0),
    StudentProfile(0.20, 0.35, 0.25),
    StudentProfile(0.05, 0.0, 1.0),
]
PLOT_COUNT = 20


def write_submissions(paths: ClassPaths, assignment: str, indices: range, seed: int) -> None:
    """Write a submission for each student in `indices`, determined by `seed` and the index."""
    master = Master(paths.get_source_directory(assignment))
    blank_notebook = read_released_notebook(paths.get_release_directory(assignment))
    for index in indices:
        rng = random.Random(f"{seed} {assignment} {index}")
        [profile] = rng.choices(PROFILES, [profile.weight for profile in PROFILES])
        sources = sample_answers(master, rng, profile.wrong_probability, profile.blank_probability)
        # A random comment in each answer makes every student's cells distinct.
        answers = {name: f"# try {rng.random()}\n{source}" for name, source in sources.items()}
        written = f"Sample {index}: $h_t = \\tanh(a_{index})$."
        notebook = fill_notebook(blank_notebook, answers, written)
        for cell in filter_by_role(parse_lesson(notebook), Role.EXPERIMENT):
            if "figure(" in cell.source:
                image = _render_plot(rng.randrange(PLOT_COUNT))
                data = {"image/png": image, "text/plain": "<Figure>"}
                cell.raw["outputs"] = [
                    {"output_type": "display_data", "metadata": {}, "data": data}
                ]
        directory = paths.get_student_directory(Step.SUBMITTED, f"sample-{index:04}", assignment)
        write_atomically(directory / master.path.name, json.dumps(notebook, indent=1))


@functools.cache
def _render_plot(seed: int) -> str:
    """Return a plot of random walks, as base64 PNG."""
    figure, buffer = Figure(figsize=(7, 3.5)), io.BytesIO()
    figure.subplots().plot(np.random.default_rng(seed).standard_normal((200, 3)).cumsum(axis=0))
    figure.savefig(buffer)
    return base64.b64encode(buffer.getvalue()).decode()
