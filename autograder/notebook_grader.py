"""Grading one notebook, from cells to verdicts. Class grading and dry runs both use this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from autograder.evaluation.comparison import Observer
from autograder.evaluation.diagnostics import attribute_to_forward, should_check_own_forward
from autograder.evaluation.key import ExerciseKey, LessonKey
from autograder.evaluation.removed_apis import warn_of_removed_apis
from autograder.evaluation.scoring import score_hidden_cases, score_public_cases
from autograder.evaluation.verdict import Verdict
from autograder.exercise.spec import Exercise, load_exercises
from autograder.notebook.lesson import ReleasedSource, Role, filter_by_role, parse_lesson
from autograder.notebook.reader import SubmittedCell
from autograder.notebook.reconstruction import (
    CellMatcher,
    ReconstructedCell,
    Reconstruction,
    reconstruct_notebook,
)
from autograder.sandbox.launchers import SubprocessLauncher
from autograder.sandbox.protocol import CellStep, CheckStep, Position, Steps
from autograder.sandbox.session import RunResult, Session
from autograder.serialization import encode_json

MAX_CELL_ERRORS = 10


@dataclass
class NotebookResult:
    """The verdict on each exercise, and the exceptions raised outside the checks."""

    verdicts: dict[str, Verdict]
    cell_errors: list[str]


class NotebookGrader:
    """Grades notebooks of one lesson, on the public cases and those of `hidden_key` if given.

    `history` has the sources that the lesson's cells had in earlier releases.
    """

    def __init__(
        self,
        key: LessonKey,
        checks_source: str,
        hidden_key: LessonKey | None = None,
        history: Sequence[ReleasedSource] = (),
    ) -> None:
        self.key, self.checks_source = key, checks_source
        self.lesson = parse_lesson(key.blank_notebook)
        self._checks = filter_by_role(self.lesson, Role.CHECK)
        self.points = {cell.exercise: cell.points for cell in self._checks}
        self._matcher = CellMatcher(self.lesson, history)
        self._hidden_keys = hidden_key.exercises if hidden_key else {}
        self._public_steps = self._build_check_steps(key.exercises)
        self._hidden_steps = self._build_check_steps(self._hidden_keys)

    def reconstruct(self, cells: list[SubmittedCell]) -> Reconstruction:
        """Reconstruct submitted `cells` on this lesson."""
        return reconstruct_notebook(self._matcher, cells)

    def grade(self, notebook: Reconstruction, launcher: SubprocessLauncher) -> NotebookResult:
        """Run and score `notebook`. Thread-safe. Raises SandboxError."""
        session = Session(launcher, set(map(Position._make, notebook.optional_statements)))
        cells = notebook.cells
        verdicts, cell_errors = self._grade_public_cases(session, notebook)
        self._grade_hidden_cases(session, cells, verdicts)
        messages = (
            f"{_describe_cell(cells[index])}: {error}"
            for index, error in cell_errors.items()
            if 0 <= index < len(cells) and cells[index].is_executed
        )
        return NotebookResult(verdicts, list(dict.fromkeys(messages))[:MAX_CELL_ERRORS])

    def _grade_public_cases(
        self, session: Session, notebook: Reconstruction
    ) -> tuple[dict[str, Verdict], dict[int, str]]:
        """Return the verdicts, and the errors by cell index."""
        cells = notebook.cells
        answers, checks = _index_exercises(cells, Role.ANSWER), _index_exercises(cells, Role.CHECK)
        answered = [name for name, index in answers.items() if cells[index].is_answered]
        run = _run_checks(session, cells, {name: self._public_steps[name] for name in answered})
        verdicts = {name: Verdict(name, answered=False) for name in checks}
        for name in answered:
            results, observe = run.case_results[checks[name]], self._get_observer(name)
            verdict = score_public_cases(self.key.exercises[name], results, observe)
            has_name_error = any(r.exception_type == NameError.__name__ for r in results)
            if has_name_error and (cell_error := run.cell_errors.get(answers[name])):
                verdict.notes.append(f"Its cell had failed: {cell_error}")
            if not verdict.passed and not verdict.review_reason:
                verdict.review_reason = _explain_failed_dependency(notebook, checks[name], run)
            sources = [cell.source for cell in cells[: checks[name]] if cell.is_student_code]
            verdict.notes += warn_of_removed_apis(sources, self._public_steps[name].expression)
            verdicts[name] = verdict
        return verdicts, run.cell_errors

    def _grade_hidden_cases(
        self, session: Session, cells: list[ReconstructedCell], verdicts: dict[str, Verdict]
    ) -> None:
        """Update `verdicts` from a second worker, whose text could leak inputs and is discarded."""
        hidden_steps = {name: s for name, s in self._hidden_steps.items() if verdicts[name].credit}
        forward_names = {
            name: key.forward
            for name, key in self.key.exercises.items()
            if key.forward and should_check_own_forward(verdicts[name], verdicts.get(key.forward))
        }
        steps = hidden_steps | {
            name: replace(hidden_steps.get(name, self._public_steps[name]), check_own_forward=True)
            for name in forward_names
        }
        run, checks = _run_checks(session, cells, steps), _index_exercises(cells, Role.CHECK)
        for name in hidden_steps:
            key, results = self._hidden_keys[name], run.case_results[checks[name]]
            observe = self._get_observer(name)
            verdicts[name] = score_hidden_cases(verdicts[name], key, results, observe)
        for name, forward_name in forward_names.items():
            if checks[name] in run.matches_own_forward:
                attribute_to_forward(verdicts[name], forward_name)

    def _build_check_steps(self, keys: dict[str, ExerciseKey]) -> dict[str, CheckStep]:
        return {
            key.name: CheckStep(key.name, cell.expression, encode_json(key.inputs), len(key.cases))
            for cell in self._checks
            if (key := keys.get(cell.exercise))
        }

    def _get_observer(self, name: str) -> Observer | None:
        # checks.py is loaded only when needed, since it may import torch.
        return self._exercises[name].observe if self.key.exercises[name].has_observer else None

    @cached_property
    def _exercises(self) -> dict[str, Exercise]:
        return load_exercises(self.checks_source)


def _explain_failed_dependency(
    notebook: Reconstruction, check_index: int, run: RunResult
) -> str | None:
    """Return why a statement that the answer needs may have failed only in grading, if one did."""
    required = set(map(Position._make, notebook.required_statements[check_index]))
    for position in sorted(run.errors.keys() & required):
        if reason := run.errors[position].review_reason:
            return reason
        if notebook.cells[position.step].is_excerpt:
            return "It depends on part of another cell, which failed when it was run alone."
    return None


def _run_checks(
    session: Session, cells: list[ReconstructedCell], checks: dict[str, CheckStep]
) -> RunResult:
    """Run the executed `cells`, with each of `checks` at the index of its test cell."""
    steps: Steps = {i: CellStep(cell.source) for i, cell in enumerate(cells) if cell.is_executed}
    check_indices = _index_exercises(cells, Role.CHECK)
    steps |= {check_indices[name]: step for name, step in checks.items()}
    return session.run_steps(dict(sorted(steps.items())))


def _index_exercises(cells: list[ReconstructedCell], role: Role) -> dict[str, int]:
    return {
        cell.lesson_cell.exercise: index
        for index, cell in enumerate(cells)
        if cell.lesson_cell and cell.role is role
    }


def _describe_cell(cell: ReconstructedCell) -> str:
    return f"Cell {cell.number}" if cell.number else "One of the lesson's own cells"
