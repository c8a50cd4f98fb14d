"""The exercises and questions that the short path through the course omits.

The markers are the ones that students read, so they are also in every copy that was ever released.
"""

import re

from autograder.notebook.lesson import LessonCell, Role, format_question_name

SECTION_MARKER = "(full path)"  # in a heading
LESSON_MARKER = "This whole lesson belongs to the full path"  # in the first cell
HEADING = re.compile(r"^(#{1,6}) (.*)", re.MULTILINE)
FENCED_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)


def is_full_path_lesson(cells: list[LessonCell]) -> bool:
    """Return whether the short path omits the whole lesson."""
    return LESSON_MARKER in " ".join(cells[0].source.split())


def find_full_path_tasks(cells: list[LessonCell]) -> set[str]:
    """Return the names of the exercises and questions in sections headed `SECTION_MARKER`."""
    tasks: set[str] = set()
    section_level: int | None = None  # of the outermost open heading that has the marker
    question_count = 0
    for cell in cells:
        text = FENCED_CODE.sub("", cell.source) if cell.role is Role.TEXT else ""
        for hashes, title in HEADING.findall(text):
            if section_level is None or len(hashes) <= section_level:
                section_level = len(hashes) if SECTION_MARKER in title else None
        name = cell.exercise
        if cell.role is Role.WRITTEN:
            name = format_question_name(question_count)
            question_count += 1
        if name and section_level is not None:
            tasks.add(name)
    return tasks
