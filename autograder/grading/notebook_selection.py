"""Selecting the notebook to grade from a submission that may contain several."""

import os

from autograder.classroom.submission import Submission
from autograder.errors import UserError
from autograder.notebook.lesson import LessonCell, Role, filter_by_role
from autograder.notebook.reader import read_cells
from autograder.notebook.reconstruction import Reconstruction
from autograder.notebook_grader import NotebookGrader


def select_notebook(submission: Submission, grader: NotebookGrader) -> Reconstruction:
    """Reconstruct the notebook with the most answers. The lesson's file name breaks a tie."""
    expected_name = grader.key.notebook_name
    candidates: dict[str, Reconstruction] = {}
    read_errors, other_lessons = [], []
    for path in submission.find_notebooks():
        name = os.fsencode(path.relative_to(submission.directory)).decode(errors="replace")
        try:
            notebook = grader.reconstruct(read_cells(path))
        except UserError as error:
            read_errors.append(str(error).encode(errors="replace").decode())
            continue
        if notebook.matches_lesson:
            candidates[name] = notebook
        elif notebook.other_lesson:
            other_lessons.append(f"`{name}` is the notebook of {notebook.other_lesson}.")
    if not candidates:
        reasons = read_errors or ["No notebook contains this lesson's exercises."]
        raise UserError(" ".join(reasons + other_lessons))
    name = max(candidates, key=lambda n: (len(candidates[n].answered_sources), n == expected_name))
    selected = candidates[name]
    if name != expected_name:
        selected.repairs.insert(0, f"The file `{name}` was graded instead of `{expected_name}`.")
    _add_conflicts(selected, name, candidates, grader)
    selected.ambiguities += read_errors
    if read_errors:
        reason = "The submission has another notebook, which could not be read."
        selected.review_reasons = dict.fromkeys(grader.points, reason) | selected.review_reasons
    return selected


def _add_conflicts(
    selected: Reconstruction,
    name: str,
    candidates: dict[str, Reconstruction],
    grader: NotebookGrader,
) -> None:
    """Record in `selected`, the file `name`, which of its answers differ in other `candidates`."""
    differences = {
        other_name: cells
        for other_name, other in candidates.items()
        if (cells := _list_different_answers(other, selected))
    }
    if not differences:
        return
    file_names = ", ".join(f"`{other_name}`" for other_name in differences)
    note = f"`{name}` was graded. Other answers are in {file_names}."
    cells = [cell for different in differences.values() for cell in different]
    exercises = {cell.exercise for cell in cells if cell.role is Role.ANSWER}
    selected.ambiguities.append(note)
    selected.ambiguous_cells[note] = [
        cell.grade_id
        for cell in filter_by_role(grader.lesson, Role.CHECK, Role.WRITTEN)
        if cell.exercise in exercises or cell in cells
    ]
    for other_name in differences:
        selected.output_headings |= candidates[other_name].output_headings
    if name == grader.key.notebook_name:  # that file's answers are taken to be the final ones
        exercises -= {cell.exercise for cell in _list_answered_cells(selected)}
    reason = "Another notebook has a different answer, which was not graded."
    selected.review_reasons = dict.fromkeys(exercises, reason) | selected.review_reasons
    # A question that only another notebook answers needs manual grading too.
    selected.has_unassigned_text |= any(cell.role is Role.WRITTEN for cell in cells)


def _list_different_answers(other: Reconstruction, selected: Reconstruction) -> list[LessonCell]:
    selected_sources = selected.answered_sources
    pairs = zip(_list_answered_cells(other), other.answered_sources, strict=True)
    return [cell for cell, source in pairs if source not in selected_sources]


def _list_answered_cells(notebook: Reconstruction) -> list[LessonCell]:
    return [cell.lesson_cell for cell in notebook.cells if cell.is_answered and cell.lesson_cell]
