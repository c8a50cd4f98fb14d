"""Step 1: match submitted cells to the lesson's cells, with or without their metadata."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from autograder.notebook.code_analysis import CodeAnalysis, analyze_code, is_continuation
from autograder.notebook.lesson import LessonCell, ReleasedSource, Role
from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction.model import RepairLog, get_distinct_lines

MIN_SIMILARITY = 0.6  # the fraction of a lesson cell's lines that an edited copy must keep
EXACT_MATCH = 2.0  # outranks a copy that keeps every line and adds more


@dataclass
class Alignment:
    """A submission's cells, and the index in the lesson of each one that was matched."""

    lesson: list[LessonCell]
    cells: list[SubmittedCell]
    lesson_indices: dict[SubmittedCell, int]
    analysis_cache: dict[str, CodeAnalysis]
    releases: list[list[str]]  # by lesson index: the cell's current source, then its earlier ones
    removed_lines: frozenset[str]  # of the cells that only an earlier release had

    @cached_property
    def matches(self) -> dict[int, list[SubmittedCell]]:
        """The submitted cells that match each lesson index; empty where there are none."""
        matches = defaultdict(list)
        for cell, index in self.lesson_indices.items():
            matches[index].append(cell)
        return matches

    def get_role(self, cell: SubmittedCell) -> Role | None:
        """Return the role of the lesson cell that `cell` matches, or None for an added cell."""
        index = self.lesson_indices.get(cell)
        return None if index is None else self.lesson[index].role

    def is_unedited(self, cell: SubmittedCell) -> bool:
        """Return whether `cell` is an exact copy of some release of its lesson cell."""
        index = self.lesson_indices.get(cell)
        return index is not None and cell.source in self.releases[index]

    def get_released_sources(self, cell: SubmittedCell) -> list[str]:
        """Return every release of the lesson cell that `cell` matches; none for an added cell."""
        return self.releases[self.lesson_indices[cell]] if cell in self.lesson_indices else []

    def has_new_lines(self, cell: SubmittedCell) -> bool:
        """Return whether `cell` has a line that the student wrote."""
        released = map(get_distinct_lines, self.get_released_sources(cell))
        return bool(get_distinct_lines(cell.source).difference(self.removed_lines, *released))

    def analyze(self, source: str) -> CodeAnalysis:
        """Return `analyze_code(source)`, cached."""
        if source not in self.analysis_cache:
            self.analysis_cache[source] = analyze_code(source)
        return self.analysis_cache[source]


class CellMatcher:
    """Lookup tables for one lesson, shared by all of its submissions."""

    def __init__(self, lesson: list[LessonCell], history: Sequence[ReleasedSource] = ()) -> None:
        self._lesson = lesson
        earlier = defaultdict(list)
        for released in history:
            earlier[released.cell_id].append(released.source)
        self._releases = [
            list(dict.fromkeys([cell.source, *earlier.pop(cell.raw.get("id", ""), [])]))
            for cell in lesson
        ]
        self._removed_lines = get_distinct_lines("\n".join(chain(*earlier.values())))
        sources = {source for cell in lesson for source in (cell.source, cell.expression)}
        self._analyses = {source: analyze_code(source) for source in sources}
        self._lines = [list(map(get_distinct_lines, sources)) for sources in self._releases]
        self._by_grade_id = {cell.grade_id: i for i, cell in enumerate(lesson) if cell.grade_id}
        self._by_id = {cell.raw["id"]: i for i, cell in enumerate(lesson) if "id" in cell.raw}

    def align(self, cells: list[SubmittedCell]) -> Alignment:
        """Match each of `cells` by its nbgrader id, its cell id or else its source."""
        lesson_indices, previous_index = {}, -1
        for cell in cells:
            index = self._by_grade_id.get(cell.grade_id, self._by_id.get(cell.id))
            if index is None:
                index = self._match_source(cell, previous_index)
            if index is not None:
                lesson_indices[cell] = previous_index = index
        return Alignment(
            self._lesson,
            cells,
            lesson_indices,
            dict(self._analyses),
            self._releases,
            self._removed_lines,
        )

    def _match_source(self, cell: SubmittedCell, previous_index: int) -> int | None:
        lines = get_distinct_lines(cell.source)

        def compute_similarity(index: int) -> float:
            role, releases = self._lesson[index].role, self._lines[index]
            if lines in releases:
                return EXACT_MATCH
            # Later steps find code answers by their definitions, and written ones by position.
            if role in (Role.ANSWER, Role.WRITTEN) or cell.is_code == (role is Role.TEXT):
                return 0
            return max(len(released & lines) / max(len(released), 1) for released in releases)

        # A tie, as between two blank written answers, goes to the next cell after the last match.
        indices = sorted(range(len(self._lesson)), key=lambda index: index <= previous_index)
        best_index = max(indices, key=compute_similarity)
        return best_index if lines and compute_similarity(best_index) >= MIN_SIMILARITY else None


def join_split_cells(cells: list[SubmittedCell], log: RepairLog) -> list[SubmittedCell]:
    """Return copies of `cells` in which a function that was split over two cells is rejoined."""
    joined: list[SubmittedCell] = []
    for cell in cells:
        if joined and joined[-1].is_code and cell.is_code and is_continuation(cell.source):
            joined[-1].source += f"\n{cell.source}"
            log.add_repair(
                f"Cell {cell.number} continues the cell above it, so the two were joined."
            )
        else:
            joined.append(replace(cell))
    return joined


def restore_cell_types(alignment: Alignment, log: RepairLog) -> None:
    """Set `is_code` on each answer cell whose type was switched between code and Markdown."""
    for cell in alignment.cells:
        role = alignment.get_role(cell)
        if role not in (Role.ANSWER, Role.WRITTEN) or cell.is_code == (role is Role.ANSWER):
            continue
        has_definitions = bool(alignment.analyze(cell.source).definitions)
        if role is Role.ANSWER and has_definitions:
            cell.is_code = True
            log.add_repair(f"Cell {cell.number} had become text. It was run as code.")
        elif role is Role.WRITTEN and not has_definitions:
            cell.is_code = False
            log.add_repair(f"Cell {cell.number} had become code. It was read as text.")
