"""Step 3: put the answers and the student's added cells into the lesson's order."""

from collections import defaultdict

from autograder.notebook.lesson import LessonCell, Role
from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction.alignment import Alignment
from autograder.notebook.reconstruction.model import ReconstructedCell, copy_submitted_cell


def assemble_cells(
    alignment: Alignment,
    answers: dict[int, SubmittedCell],
    written: dict[int, list[SubmittedCell]],
) -> list[ReconstructedCell]:
    """Return every lesson cell with its answer, each preceded by the cells added above it."""
    added = _locate_added_cells(alignment, answers, written)
    cells: list[ReconstructedCell] = []
    for index, lesson_cell in enumerate(alignment.lesson):
        cells += map(copy_submitted_cell, added[index])
        if index in answers:
            cells.append(copy_submitted_cell(answers[index], lesson_cell))
        else:
            cells.append(_fill_cell(lesson_cell, alignment.matches[index], written.get(index, [])))
    cells += map(copy_submitted_cell, added[len(alignment.lesson)])
    return cells


def _fill_cell(
    lesson_cell: LessonCell, matches: list[SubmittedCell], written: list[SubmittedCell]
) -> ReconstructedCell:
    """Copy `lesson_cell`. Written answers and experiments take the submitted text and images."""
    cell = ReconstructedCell(
        lesson_cell, lesson_cell.source, lesson_cell.raw["cell_type"] == "code"
    )
    if lesson_cell.role in (Role.WRITTEN, Role.EXPERIMENT):
        content = matches if lesson_cell.role is Role.EXPERIMENT else written
        if content:
            cell.source = "\n\n".join(dict.fromkeys(submitted.source for submitted in content))
        distinct_cells = dict.fromkeys([*content, *matches])
        cell.images = [image for submitted in distinct_cells for image in submitted.images]
    return cell


def _locate_added_cells(
    alignment: Alignment,
    answers: dict[int, SubmittedCell],
    written: dict[int, list[SubmittedCell]],
) -> dict[int, list[SubmittedCell]]:
    """Group the student's other cells by the index of the lesson cell that they precede."""
    assigned = {cell: index for index, cell in reversed(answers.items())}
    assigned |= {cell: index for index, cells in written.items() for cell in cells}
    added: dict[int, list[SubmittedCell]] = defaultdict(list)
    next_index = len(alignment.lesson)
    for cell in reversed(alignment.cells):
        role = alignment.get_role(cell)
        if cell in assigned:
            next_index = assigned[cell]
        elif role in (Role.GIVEN, Role.CHECK, Role.EXPERIMENT) or alignment.is_unedited(cell):
            next_index = alignment.lesson_indices[cell]
        elif role in (Role.TEXT, Role.WRITTEN) and not cell.is_code:
            next_index = alignment.lesson_indices[cell]
            if role is Role.TEXT:  # an edit of the lesson's text may be a misplaced answer
                added[next_index].insert(0, cell)
        elif cell.source.strip():
            added[_choose_insertion_index(alignment, answers, cell, next_index)].insert(0, cell)
    return added


def _choose_insertion_index(
    alignment: Alignment, answers: dict[int, SubmittedCell], cell: SubmittedCell, next_index: int
) -> int:
    """Return `next_index`, unless `cell` would there redefine an answer before its check."""
    for answer_index in answers:
        between = alignment.lesson[answer_index + 1 : next_index]
        if answer_index < next_index and all(other.role is not Role.CHECK for other in between):
            names = alignment.analyze(alignment.lesson[answer_index].source).definitions.keys()
            if cell.is_code and names & alignment.analyze(cell.source).definitions.keys():
                return answer_index
    return next_index
