"""Reconstructing the notebook to grade: the lesson's own cells, with a student's work in them."""

from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction.alignment import (
    CellMatcher,
    join_split_cells,
    restore_cell_types,
)
from autograder.notebook.reconstruction.answers import select_answers
from autograder.notebook.reconstruction.assembly import assemble_cells
from autograder.notebook.reconstruction.dependencies import (
    find_required_statements,
    find_student_statements,
)
from autograder.notebook.reconstruction.hoisting import hoist_definitions
from autograder.notebook.reconstruction.identification import find_other_lesson, matches_lesson
from autograder.notebook.reconstruction.model import ReconstructedCell, Reconstruction, RepairLog
from autograder.notebook.reconstruction.repairs import log_ignored_code, log_restored_structure
from autograder.notebook.reconstruction.written_answers import collect_written_answers

__all__ = ["CellMatcher", "ReconstructedCell", "Reconstruction", "reconstruct_notebook"]


def reconstruct_notebook(matcher: CellMatcher, submitted: list[SubmittedCell]) -> Reconstruction:
    """Reconstruct `submitted` on the lesson of `matcher`. `submitted` is not modified."""
    log = RepairLog()
    alignment = matcher.align(join_split_cells(submitted, log))
    restore_cell_types(alignment, log)
    answers = select_answers(alignment, log)
    written = collect_written_answers(alignment, log)
    cells = hoist_definitions(alignment, assemble_cells(alignment, answers, written.cells), log)
    log_restored_structure(alignment, answers, log)
    log_ignored_code(alignment, cells, log)
    required = find_required_statements(alignment, cells)
    optional = find_student_statements(alignment, cells).difference(*required.values())
    return Reconstruction(
        cells,
        log.repairs,
        log.ambiguities,
        matches_lesson=matches_lesson(alignment, answers),
        has_unassigned_text=written.has_unassigned_text,
        other_lesson=find_other_lesson(alignment),
        ambiguous_cells=log.ambiguous_cells,
        review_reasons=log.review_reasons,
        output_headings={heading for cell in submitted for heading in cell.output_headings},
        required_statements=required,
        optional_statements=optional,
    )
