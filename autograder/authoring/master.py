"""A lesson's directory in source/: the master notebook, its checks and its TOML files."""

import json
import linecache
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from autograder.errors import UserError
from autograder.evaluation.case_result import CaseResult
from autograder.evaluation.invocation import call_answer, convert_exception
from autograder.evaluation.key import ExerciseKey
from autograder.evaluation.scoring import score_public_cases
from autograder.evaluation.verdict import Verdict
from autograder.exercise.spec import CHECKS_FILE, Exercise, load_exercises
from autograder.notebook.lesson import Role, filter_by_role, parse_lesson

MISTAKES_FILE = "mistakes.toml"
AUDIT_FILE = "audit.toml"


@dataclass(frozen=True)
class WrongAnswer:
    """An entry of mistakes.toml, with its edits applied to the reference cell."""

    exercise: str
    name: str
    hint: str
    source: str


class Master:
    """The instructor's version of the lesson in `directory`. Its code runs in this process."""

    def __init__(self, directory: Path) -> None:
        self.name, self.directory = directory.name, directory
        self.path = find_master_file(directory)
        try:
            self.notebook = json.loads(self.path.read_bytes())
        except ValueError as error:
            raise UserError(f"{self.path} is not a notebook: {error}") from error
        self.cells = parse_lesson(self.notebook)
        self.checks = {cell.exercise: cell for cell in filter_by_role(self.cells, Role.CHECK)}
        self.answers = {cell.exercise: cell for cell in filter_by_role(self.cells, Role.ANSWER)}

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        """The exercises of checks.py, in the notebook's order."""
        path = self.directory / CHECKS_FILE
        exercises = load_exercises(path.read_text(encoding="utf-8")) if path.exists() else {}
        names = [cell.exercise for cell in filter_by_role(self.cells, Role.ANSWER, Role.CHECK)]
        for name in [*names, *exercises]:
            if names.count(name) != 2 or name not in exercises:
                raise UserError(
                    f"{self.name}: {name or 'each answer'} needs one answer cell, one test cell "
                    f"below it and an Exercise in {CHECKS_FILE}."
                )
        return {name: exercises[name] for name in self.checks}

    @cached_property
    def namespace(self) -> dict[str, Any]:
        """The globals after running the given and reference cells."""
        namespace: dict[str, Any] = {"__name__": "__main__"}
        for cell in filter_by_role(self.cells, Role.GIVEN, Role.ANSWER):
            _execute_source(cell.source, namespace)
        return namespace

    @cached_property
    def wrong_answers(self) -> list[WrongAnswer]:
        """The known mistakes."""
        return [
            WrongAnswer(m["exercise"], m["name"], " ".join(m["hint"].split()), self._apply_edits(m))
            for m in self.read_entries(MISTAKES_FILE, "mistake", "name", "hint", "edits")
        ]

    def get_answer(self, exercise: str) -> Any:
        """Evaluate the expression that the test cell of `exercise` passes to `check`."""
        return eval(self.checks[exercise].expression, self.namespace)

    @contextmanager
    def override_definitions(self, *sources: str) -> Iterator[None]:
        """Execute `sources` in `namespace`, and restore it on exit."""
        original = dict(self.namespace)
        try:
            for source in sources:
                _execute_source(source, self.namespace)
            yield
        finally:
            self.namespace.clear()
            self.namespace.update(original)

    def run_cases(self, key: ExerciseKey, *sources: str) -> list[CaseResult]:
        """Call the answer on the cases of `key`, with `sources` overriding the reference."""
        try:
            with self.override_definitions(*sources):
                return call_answer(self.exercises[key.name], self.get_answer(key.name), key.inputs)
        except Exception as error:
            return [convert_exception(error)] * len(key.cases)

    def evaluate_answer(self, key: ExerciseKey, *sources: str) -> Verdict:
        """Return the verdict on `run_cases(key, *sources)`."""
        results = self.run_cases(key, *sources)
        return score_public_cases(key, results, self.exercises[key.name].observe)

    def read_toml(self, file_name: str) -> dict[str, Any]:
        """Read a TOML file of the lesson. A missing file is empty."""
        path = self.directory / file_name
        try:
            return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        except ValueError as error:
            raise UserError(f"{path}: {error}") from error

    def read_entries(self, file_name: str, table: str, *required_keys: str) -> list[dict[str, Any]]:
        """Return the `[[table]]` entries of a TOML file, each with a valid `exercise`."""
        path, entries = self.directory / file_name, self.read_toml(file_name).get(table, [])
        for entry in entries:
            if missing := [key for key in ("exercise", *required_keys) if key not in entry]:
                raise UserError(f"{path}: a [[{table}]] has no {missing[0]}.")
            if entry["exercise"] not in self.answers:
                raise UserError(f"{path}: there is no exercise {entry['exercise']}.")
        return entries

    def _apply_edits(self, mistake: dict[str, Any]) -> str:
        source = self.answers[mistake["exercise"]].source
        for old, new in mistake["edits"]:
            if source.count(old) != 1:
                raise UserError(
                    f"{self.name}: the mistake {mistake['exercise']}/{mistake['name']} no longer "
                    f"applies: {old!r} occurs {source.count(old)} times in the reference cell."
                )
            source = source.replace(old, new)
        return source


def find_master_file(directory: Path) -> Path:
    """Return the only notebook in `directory`. With several, which to release is uncertain."""
    paths = sorted(directory.glob("[!.]*.ipynb"))
    if len(paths) != 1:
        names = ", ".join(path.name for path in paths)
        advice = f": {names}. Move all but the master out of it" if paths else ""
        raise UserError(f"{directory} must contain one notebook, and it has {len(paths)}{advice}.")
    return paths[0]


def find_lesson_directories(source_directory: Path, lessons: Sequence[str] = ()) -> list[Path]:
    """Return the directories of `lessons` in `source_directory`; by default, of all lessons."""
    notebooks = sorted(source_directory.glob("[!.]*/[!.]*.ipynb"))
    directories = {path.parent.name: path.parent for path in notebooks}
    if not directories:
        raise UserError(f"There are no lessons in {source_directory}.")
    if unknown := [name for name in lessons if name not in directories]:
        raise UserError(f"There is no lesson {unknown[0]}. There are: {', '.join(directories)}.")
    return [directories[name] for name in lessons or directories]


def filter_graded_lessons(directories: list[Path]) -> list[Path]:
    """Return the lesson `directories` that have at least one exercise."""
    return [directory for directory in directories if Master(directory).checks]


def _execute_source(source: str, namespace: dict[str, Any]) -> None:
    linecache.cache["<master>"] = (len(source), None, source.splitlines(True), "<master>")
    exec(compile(source, "<master>", "exec"), namespace)
