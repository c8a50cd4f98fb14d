"""Comparing the answers that a kernel has run with those in a saved notebook."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from autograder.notebook.code_analysis import analyze_code
from autograder.notebook.lesson import LessonCell, Role, filter_by_role
from autograder.student.notebook_lookup import NotebookCopy


@dataclass
class CodeComparison:
    """The exercises by how their code compares. Those that are blank in both are omitted."""

    equal: list[str] = field(default_factory=list)
    different: dict[str, list[str]] = field(default_factory=dict)  # with the names that differ
    not_run: list[str] = field(default_factory=list)  # answered in the file only


class KernelCode:
    """The last statement that bound each name in a kernel that ran `sources`."""

    def __init__(self, sources: list[str]) -> None:
        self._statements = {
            name: statement
            for source in sources
            for name, statement in analyze_code(source).definitions.items()
            if statement  # a cell with a syntax error did not run
        }

    def compare_with_copy(self, lesson: list[LessonCell], copy: NotebookCopy) -> CodeComparison:
        """Compare each answer and the names that it uses, ignoring comments and formatting."""
        saved: dict[str, set[str]] = defaultdict(set)
        for analysis in (analyze_code(cell.source) for cell in copy.cells if cell.is_code):
            for name in analysis.definitions:
                saved[name].add(analysis.dump_definition(name))
        checks = {cell.exercise: cell for cell in filter_by_role(lesson, Role.CHECK)}
        comparison = CodeComparison()
        for cell in copy.reconstruction.cells:
            if not (cell.lesson_cell and cell.role is Role.ANSWER):
                continue
            exercise, answer = cell.lesson_cell.exercise, analyze_code(cell.source)
            names = analyze_code(checks[exercise].expression).used_names
            names &= analyze_code(cell.lesson_cell.source).definitions.keys()
            # Of several saved definitions of an answer, only the graded one counts.
            graded = {n: {answer.dump_definition(n)} for n in names & answer.definitions.keys()}
            if not names & self._statements.keys():
                if cell.is_answered:
                    comparison.not_run.append(exercise)
            elif differing := self._find_differing_names(names, saved | graded):
                comparison.different[exercise] = differing
            elif cell.is_answered:
                comparison.equal.append(exercise)
        return comparison

    def _find_differing_names(self, names: set[str], saved: dict[str, set[str]]) -> list[str]:
        """Return those of `names` and their dependencies whose statement is not in `saved`."""
        pending, visited, differing = set(names), set(), []
        while pending:
            visited.add(name := pending.pop())
            if statement := self._statements.get(name):
                if ast.dump(statement) not in saved.get(name, ()):
                    differing.append(name)
                pending |= analyze_code(ast.unparse(statement)).used_names - visited
        return sorted(differing)
