"""Step 2, continued: collect the submitted cells that answer each written question."""

import ast
from dataclasses import dataclass, replace

from autograder.notebook.code_analysis import CodeAnalysis
from autograder.notebook.lesson import Role
from autograder.notebook.prose import extract_prose, is_sentence
from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction.alignment import Alignment
from autograder.notebook.reconstruction.model import RepairLog
from autograder.notebook.statements import DEFINITIONS, IMPORTS


@dataclass
class WrittenAnswers:
    """The submitted `cells` for each written question, by lesson index."""

    cells: dict[int, list[SubmittedCell]]
    has_unassigned_text: bool = False


def collect_written_answers(alignment: Alignment, log: RepairLog) -> WrittenAnswers:
    """Collect each question's answer cell, and text added next to it or to the question.

    Text in a code cell is read as the answer only if the question has no other.
    """
    lesson, lesson_indices = alignment.lesson, alignment.lesson_indices
    written = WrittenAnswers({i: [] for i, cell in enumerate(lesson) if cell.role is Role.WRITTEN})
    code_cells: dict[int, list[SubmittedCell]] = {index: [] for index in written.cells}
    last_index = -1
    for cell in alignment.cells:
        last_index = lesson_indices.get(cell, last_index)
        if alignment.is_unedited(cell) or not alignment.has_new_lines(cell):
            continue
        index = last_index if last_index in written.cells else last_index + 1
        role, is_adjacent = alignment.get_role(cell), index in written.cells
        if not cell.is_code and is_adjacent:
            written.cells[index].append(cell)
        elif not cell.is_code:
            written.has_unassigned_text = True
        elif role is Role.WRITTEN or (
            is_adjacent and not role and _is_possible_answer(alignment, cell)
        ):
            code_cells[index].append(cell)
        elif sentences := sorted(filter(is_sentence, _list_prose(alignment, cell))):
            written.has_unassigned_text = True
            if role in (Role.GIVEN, Role.CHECK):  # the formgrader shows only the released cell
                log.add_repair(f"Locked cell {cell.number} had added text: {' '.join(sentences)}")
    for index, cells in written.cells.items():
        if cells:
            unread = (text for cell in code_cells[index] for text in _list_prose(alignment, cell))
            written.has_unassigned_text |= any(map(is_sentence, unread))
        for cell in (cells := cells or code_cells[index]):
            if cell.is_code or lesson_indices.get(cell) != index:
                log.add_repair(f"Your text in cell {cell.number} was read as a written answer.")
        # A cell that later code may need is copied, so that the original still runs.
        written.cells[index] = [
            replace(c) if c.is_code and _has_side_effects(alignment.analyze(c.source)) else c
            for c in cells
        ]
    return written


def _is_possible_answer(alignment: Alignment, cell: SubmittedCell) -> bool:
    """An answer such as `eps = 5e-3` has no prose, so only a cell of helper code is excluded."""
    analysis = alignment.analyze(cell.source)
    is_helper = analysis.written_file or any(
        isinstance(statement.node, DEFINITIONS + IMPORTS) for statement in analysis.statements
    )
    return not is_helper or bool(_list_prose(alignment, cell))


def _has_side_effects(analysis: CodeAnalysis) -> bool:
    nodes = [statement.node for statement in analysis.statements]
    has_call = any(isinstance(child, ast.Call) for node in nodes for child in ast.walk(node))
    has_only_expressions = all(isinstance(node, ast.Expr) for node in nodes)
    return bool(analysis.definitions) or has_call or not has_only_expressions


def _list_prose(alignment: Alignment, cell: SubmittedCell) -> set[str]:
    """Return the text that the student wrote in the code cell `cell`."""
    submitted, *released = (
        set(extract_prose(source, alignment.analyze(source)))
        for source in (cell.source, *alignment.get_released_sources(cell))
    )
    return submitted.difference(*released)
