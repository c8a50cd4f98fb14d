"""The `check` object of a notebook."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from autograder.errors import UserError
from autograder.evaluation.diagnostics import attribute_to_forward, should_check_own_forward
from autograder.evaluation.environment import SANDBOX_VARIABLE
from autograder.evaluation.formatting import format_html, format_text, summarize_verdict
from autograder.evaluation.invocation import call_answer
from autograder.evaluation.kernel_verdict import adapt_to_kernel
from autograder.evaluation.key import KEY_FILE, LessonKey
from autograder.evaluation.key_generation import matches_own_forward
from autograder.evaluation.scoring import score_public_cases
from autograder.evaluation.verdict import Verdict
from autograder.exercise.spec import CHECKS_FILE, Exercise, load_exercises
from autograder.student.cell_skipping import CellSkipper
from autograder.student.full_path import find_full_path_tasks
from autograder.student.kernel_session import get_launch_path, get_shell
from autograder.student.lesson_directory import LessonDirectory
from autograder.student.locations import find_lesson_by_name


class CheckError(Exception):
    """An error that IPython shows as one line, without a traceback."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


class _VerdictDisplay:
    def __init__(self, verdict: Verdict) -> None:
        self._verdict = verdict

    def __repr__(self) -> str:
        return format_text(self._verdict)

    def _repr_html_(self) -> str:
        return format_html(self._verdict)


class Checker:
    """Checks the exercises of `lesson` on their public cases. In the sandbox it does nothing."""

    def __init__(self, lesson: str) -> None:
        self._lesson_name = lesson
        self._initial_directory = Path.cwd()
        self._is_sandboxed = SANDBOX_VARIABLE in os.environ
        self._verdicts: dict[str, Verdict] = {}
        if not self._is_sandboxed and (shell := get_shell()):
            CellSkipper(self._get_skip_message).register(shell)

    def __call__(self, name: str, answer: Any) -> None:
        """Check `answer` for the exercise `name`, and display the verdict."""
        if self._is_sandboxed:
            return
        from IPython.display import display

        if name not in self._key.exercises:
            names = ", ".join(self._key.exercises)
            raise CheckError(f"This lesson has no exercise {name!r}. It has: {names}.")
        exercise, key = self._exercises[name], self._key.exercises[name]
        results = call_answer(exercise, answer, key.inputs)
        verdict = score_public_cases(key, results, exercise.observe)
        if key.forward and should_check_own_forward(verdict, self._verdicts.get(key.forward)):
            notebook_namespace = sys._getframe(1).f_globals
            if matches_own_forward(exercise, answer, notebook_namespace):
                attribute_to_forward(verdict, key.forward)
        self._verdicts[name] = adapt_to_kernel(verdict, sys._getframe(1).f_globals)
        display(_VerdictDisplay(verdict))
        # Stock nbgrader gives full points to any test cell that does not raise.
        if not verdict.passed and "NBGRADER_EXECUTION" in os.environ:
            raise CheckError(f"{name}: {summarize_verdict(verdict)}")

    def needs(self, *names: str) -> None:
        """Stop the calling cell unless the exercises `names` have passed their checks.

        If one is an unanswered exercise of the full path, the cell is skipped without an error.
        """
        unsolved = [n for n in names if n not in self._verdicts or not self._verdicts[n].passed]
        if unsolved and not self._is_sandboxed:
            raise CheckError(f"This cell needs {', '.join(unsolved)}: get the check to pass first.")

    def notebook(self) -> None:
        """Grade the saved notebook in a new process, and print what differs from this kernel."""
        if self._is_sandboxed:
            return
        # Slow: it imports the sandbox.
        from autograder.student.kernel_comparison import compare_with_kernel

        with _convert_user_errors():
            # The lesson's directory may have been renamed since the first check.
            directory = self._initial_directory if self._initial_directory.is_dir() else Path.cwd()
            print(compare_with_kernel(self._find_lesson(), directory, self._verdicts))

    def _get_skip_message(self, names: list[str]) -> str | None:
        unanswered = [n for n in names if n not in self._verdicts or not self._verdicts[n].answered]
        with suppress(CheckError):  # the checks report a missing lesson
            if omitted := [n for n in unanswered if n in find_full_path_tasks(self._lesson.cells)]:
                return f"Skipped: this cell needs {', '.join(omitted)} (full path)."
        return None

    def _find_lesson(self) -> LessonDirectory:
        launch_path = get_launch_path(self._initial_directory)
        directories = [launch_path.parent] if launch_path else []
        for directory in [*directories, self._initial_directory, Path.cwd()]:
            if lesson := find_lesson_by_name(self._lesson_name, directory):
                return lesson
        raise UserError(
            f"Cannot find {KEY_FILE} and {CHECKS_FILE} in {self._initial_directory}. Keep the "
            "notebook in the lesson's directory."
        )

    @cached_property
    def _lesson(self) -> LessonDirectory:
        with _convert_user_errors():
            lesson = self._find_lesson()
            lesson.validate_support_files()
        return lesson

    @property
    def _key(self) -> LessonKey:
        return self._lesson.key

    @cached_property
    def _exercises(self) -> dict[str, Exercise]:
        return load_exercises((self._lesson.path / CHECKS_FILE).read_text(encoding="utf-8"))


@contextmanager
def _convert_user_errors() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise CheckError(str(error)) from None
