"""Step 5: log the remaining differences between the submission and what is graded."""

from autograder.notebook.lesson import Role
from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction.alignment import Alignment
from autograder.notebook.reconstruction.model import ReconstructedCell, RepairLog


def log_restored_structure(
    alignment: Alignment, answers: dict[int, SubmittedCell], log: RepairLog
) -> None:
    """Log whether locked cells were restored, and whether cells were reordered."""
    locked_matches = [
        alignment.matches[index]
        for index, cell in enumerate(alignment.lesson)
        if cell.role in (Role.GIVEN, Role.CHECK)
    ]
    if not all(cells and all(map(alignment.is_unedited, cells)) for cells in locked_matches):
        log.add_repair("Locked cells that were changed or missing were restored as released.")
    check_indices = [
        index
        for index in alignment.lesson_indices.values()
        if alignment.lesson[index].role is Role.CHECK
    ]
    answer_numbers = [cell.number for cell in answers.values()]
    if check_indices != sorted(check_indices) or answer_numbers != sorted(answer_numbers):
        log.add_repair("Cells that had been moved were run in the lesson's order.")


def log_ignored_code(alignment: Alignment, cells: list[ReconstructedCell], log: RepairLog) -> None:
    """Log the student's magics and interactive calls, which the sandbox disables."""
    for analysis in (alignment.analyze(cell.source) for cell in cells if cell.is_student_code):
        if analysis.has_magics:
            log.add_repair("Lines such as `%pip`, `%timeit` and `!ls` do nothing in grading.")
        if {"input", "breakpoint"} & (analysis.used_names - analysis.definitions.keys()):
            log.add_repair("`input()` and `breakpoint()` do not wait in grading.")
