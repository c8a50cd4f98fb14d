"""A master's solutions, and sample submissions built from its correct and wrong answers."""

import copy
import random
import re
from pathlib import Path

from autograder.authoring.master import AUDIT_FILE, Master, find_lesson_directories
from autograder.errors import UserError
from autograder.notebook.lesson import (
    Notebook,
    Role,
    filter_by_role,
    format_question_name,
    parse_lesson,
)

SOLUTION_DELIMITER = re.compile(r"^.*(BEGIN|END) SOLUTION.*\n?", re.MULTILINE)
SAMPLE_WRITTEN_ANSWER = (
    r"A sample answer, to try grading on. It may contain math, such as $\sigma(0) = \frac{1}{2}$."
)


def get_reference_answers(master: Master) -> dict[str, str]:
    """Return each exercise's reference cell, without the solution delimiters."""
    return {
        name: SOLUTION_DELIMITER.sub("", cell.source).rstrip()
        for name, cell in master.answers.items()
    }


def read_solution(checkout: Path, lesson: str, name: str) -> str:
    """Return the reference cell of the exercise `name`, or the model answer of a question."""
    if not (checkout / "source").is_dir():
        raise UserError("Solutions are only in a checkout of the course. Name one with --from.")
    master = Master(find_lesson_directories(checkout / "source", [lesson])[0])
    questions = enumerate(filter_by_role(master.cells, Role.WRITTEN))
    solutions = get_reference_answers(master)
    solutions |= {format_question_name(index): cell.source for index, cell in questions}
    if name not in solutions:
        raise UserError(f"{lesson} has no exercise {name}. It has: {', '.join(solutions)}.")
    return solutions[name]


def sample_answers(
    master: Master, rng: random.Random, wrong_probability: float, blank_probability: float
) -> dict[str, str]:
    """Sample a known mistake, no answer or one of the correct answers for each exercise."""
    alternatives = master.read_entries(AUDIT_FILE, "right", "code")
    answers = {}
    for name, reference in get_reference_answers(master).items():
        correct = [reference, *(a["code"] for a in alternatives if a["exercise"] == name)]
        wrong = [
            SOLUTION_DELIMITER.sub("", w.source) for w in master.wrong_answers if w.exercise == name
        ]
        if (variate := rng.random()) >= blank_probability:
            is_wrong = wrong and variate < blank_probability + wrong_probability
            answers[name] = rng.choice(wrong if is_wrong else correct)
    return answers


def fill_notebook(
    blank_notebook: Notebook, answers: dict[str, str], written: str = SAMPLE_WRITTEN_ANSWER
) -> Notebook:
    """Return a copy of `blank_notebook` with `answers`, and `written` for every question."""
    notebook = copy.deepcopy(blank_notebook)
    for cell in filter_by_role(parse_lesson(notebook), Role.ANSWER, Role.WRITTEN):
        source = written if cell.role is Role.WRITTEN else answers.get(cell.exercise)
        cell.raw["source"] = source or cell.source
    return notebook
