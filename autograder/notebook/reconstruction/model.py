"""The result of reconstruction."""

from dataclasses import dataclass, field
from typing import NamedTuple

from autograder.notebook.images import Image, append_image_digests
from autograder.notebook.lesson import LessonCell, Role
from autograder.notebook.reader import SubmittedCell


def get_distinct_lines(source: str) -> frozenset[str]:
    """Return the non-blank lines of `source`, stripped of surrounding whitespace."""
    return frozenset(filter(None, map(str.strip, source.splitlines())))


class StatementIndex(NamedTuple):
    """The index of a reconstructed cell, and the number of a statement in it, from 1."""

    cell: int
    statement: int


@dataclass
class ReconstructedCell:
    """One cell of the notebook to grade."""

    lesson_cell: LessonCell | None  # None for a cell that the student added
    source: str
    is_code: bool
    images: list[Image] = field(default_factory=list)
    number: int | None = None  # of the submitted cell that `source` was copied from
    is_excerpt: bool = False  # `source` is only those statements of a cell that an answer needs

    @property
    def role(self) -> Role | None:
        """The role in the lesson, or None for an added cell."""
        return self.lesson_cell.role if self.lesson_cell else None

    @property
    def is_executed(self) -> bool:
        """Whether the cell runs in grading."""
        return self.is_code and self.role in (None, Role.GIVEN, Role.ANSWER)

    @property
    def is_student_code(self) -> bool:
        """Whether the cell runs in grading and comes from the submission."""
        return self.is_executed and self.number is not None

    @property
    def is_answered(self) -> bool:
        """Whether this is an answer cell with a line or an image that the blank cell lacks."""
        if self.lesson_cell is None or self.role not in (Role.ANSWER, Role.WRITTEN):
            return False
        new_lines = get_distinct_lines(self.source) - get_distinct_lines(self.lesson_cell.source)
        return bool(new_lines or self.images)


def copy_submitted_cell(
    cell: SubmittedCell, lesson_cell: LessonCell | None = None
) -> ReconstructedCell:
    """Return `cell` as the content of `lesson_cell`, or as an added cell."""
    return ReconstructedCell(lesson_cell, cell.source, cell.is_code, cell.images, cell.number)


@dataclass
class RepairLog:
    """The messages that the reconstruction steps accumulate."""

    repairs: list[str] = field(default_factory=list)
    ambiguities: list[str] = field(default_factory=list)
    ambiguous_cells: dict[str, list[str]] = field(default_factory=dict)
    review_reasons: dict[str, str] = field(default_factory=dict)

    def add_repair(self, message: str) -> None:
        """Append `message` unless it is already logged."""
        if message not in self.repairs:
            self.repairs.append(message)


@dataclass
class Reconstruction:
    """The cells to grade, in execution order, and how they differ from the submission."""

    cells: list[ReconstructedCell]
    repairs: list[str]  # reported to the student
    ambiguities: list[str]  # reported to the student and the instructor
    matches_lesson: bool  # False if it has none of the lesson's exercises, or is another lesson's
    has_unassigned_text: bool  # the student added text that may be a misplaced written answer
    other_lesson: str | None  # the lesson that the notebook names instead of this one
    ambiguous_cells: dict[str, list[str]]  # the grade ids that each of `ambiguities` concerns
    review_reasons: dict[str, str]  # by exercise: why a failure of its answer is inconclusive
    output_headings: set[str]  # the first line of each saved output
    # By the index of each answered exercise's check: the statements that the answer depends on.
    required_statements: dict[int, set[StatementIndex]]
    optional_statements: set[StatementIndex]  # the student's other statements

    @property
    def answered_sources(self) -> list[str]:
        """The source of each answered exercise and question, with the digests of its images."""
        return [
            append_image_digests(cell.source, cell.images if cell.role is Role.WRITTEN else [])
            for cell in self.cells
            if cell.is_answered
        ]
