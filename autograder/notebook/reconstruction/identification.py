"""Whether a notebook is of this lesson. Lessons share some ids and function names."""

import re

from autograder.notebook.lesson import Role, filter_by_role
from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction.alignment import Alignment

# It starts with a literal, which `re` finds many times faster than a word boundary.
CHECKER_CALL = re.compile(r"""Checker(?<!\wChecker)\(["']([\w.-]{1,80})["']\)""")
CHECK_CALL = re.compile(r"""^check\(\s*["'](\w+)["']""", re.MULTILINE)


def find_other_lesson(alignment: Alignment) -> str | None:
    """Return the lesson that the notebook's set-up cell names, if it names only other lessons."""
    own = {name for cell in alignment.lesson for name in CHECKER_CALL.findall(cell.source)}
    named = [name for cell in alignment.cells for name in CHECKER_CALL.findall(cell.source)]
    return named[0] if own and named and own.isdisjoint(named) else None


def matches_lesson(alignment: Alignment, answers: dict[int, SubmittedCell]) -> bool:
    """Return whether the notebook has most of the exercises, or some and no other lesson's."""
    lesson = alignment.lesson
    exercises = {cell.exercise for cell in filter_by_role(lesson, Role.CHECK)}
    checks = (i for i in alignment.lesson_indices.values() if lesson[i].role is Role.CHECK)
    found = {lesson[index].exercise for index in (*answers, *checks)}
    if 2 * len(found) > len(exercises):
        return True
    checked = {name for cell in alignment.cells for name in CHECK_CALL.findall(cell.source)}
    grade_ids = {cell.grade_id for cell in alignment.cells} - {""}
    unknown_count = max(len(checked - exercises), len(grade_ids - {c.grade_id for c in lesson}))
    return bool(found) and unknown_count <= len(found) and not find_other_lesson(alignment)
