"""A dry run: grading a saved notebook in a new process, on the public cases."""

import json
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from autograder.atomic_write import write_atomically
from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE, LessonKey
from autograder.evaluation.verdict import Verdict
from autograder.exercise.spec import CHECKS_FILE
from autograder.installation import compute_code_fingerprint, hash_files
from autograder.notebook.code_analysis import analyze_code
from autograder.notebook.lesson import Role, filter_by_role, format_question_name
from autograder.notebook.reader import read_cells
from autograder.notebook.reconstruction import Reconstruction
from autograder.notebook_grader import NotebookGrader, NotebookResult
from autograder.sandbox.launchers import SubprocessLauncher
from autograder.sandbox.limits import Limits, SandboxError

GRADER_PACKAGES = {
    *("numpy", "torch", "matplotlib", "scipy", "pandas", "sklearn", "sympy", "PIL", "tqdm"),
    *("IPython", "ipywidgets", "labkit", "autograder"),
}
CACHE_FILE = ".last-check.json"


@dataclass
class DryRun:
    """The verdicts and points by exercise, and notes on what would differ in grading."""

    verdicts: dict[str, Verdict]
    points: dict[str, float]
    notes: list[str]
    unanswered_questions: list[str]

    @property
    def score(self) -> float:
        """The autograded score."""
        return round(sum(v.compute_score(self.points[n]) for n, v in self.verdicts.items()), 2)

    @property
    def max_score(self) -> float:
        """The autograded points possible."""
        return sum(self.points.values())

    @property
    def unsolved_exercises(self) -> list[str]:
        """The names of the exercises without full credit."""
        return [name for name, verdict in self.verdicts.items() if not verdict.passed]

    @property
    def passed_count(self) -> int:
        """The number of exercises with full credit."""
        return len(self.verdicts) - len(self.unsolved_exercises)

    @property
    def is_started(self) -> bool:
        """Whether any exercise is answered."""
        return any(verdict.answered for verdict in self.verdicts.values())

    def format_summary(self) -> str:
        """Return the notes, then one line with the score and the unanswered questions."""
        summary = (
            f"{self.passed_count} of {len(self.verdicts)} exercises correct: "
            f"{self.score:g} of {self.max_score:g} autograded points."
        )
        if self.unanswered_questions:
            summary += f" Still to write: {', '.join(self.unanswered_questions)}."
        return "\n".join([*(f"Note: {note}" for note in self.notes), summary])


def grade_saved_notebook(path: Path, directory: Path, use_cache: bool = False) -> DryRun:
    """Grade the notebook at `path` with the key and checks in `directory`.

    With `use_cache`, the last verdicts are reused if no code has changed since.
    """
    checks_source = (directory / CHECKS_FILE).read_text("utf-8")
    grader = NotebookGrader(LessonKey.read(directory / KEY_FILE), checks_source)
    notebook = grader.reconstruct(read_cells(path))
    if not notebook.matches_lesson:
        raise UserError(f"{path.name} contains none of the exercises of {directory.name}.")
    cache_path, fingerprint = path.with_name(CACHE_FILE), _compute_fingerprint(notebook, directory)
    result = _read_cache(cache_path, fingerprint) if use_cache else None
    if result is None:
        result = _grade_in_subprocess(grader, notebook)
        _write_cache(cache_path, fingerprint, result)
    notes = [*notebook.ambiguities, *notebook.repairs, *result.cell_errors]
    # Only the heading of a passing verdict is printed, and its notes warn of removed features.
    passed = (verdict for verdict in result.verdicts.values() if verdict.passed)
    notes += (f"{verdict.exercise}: {note}" for verdict in passed for note in verdict.notes)
    notes += _describe_unavailable_imports(notebook)
    questions = [cell for cell in notebook.cells if cell.role is Role.WRITTEN]
    unanswered = [format_question_name(i) for i, q in enumerate(questions) if not q.is_answered]
    return DryRun(result.verdicts, grader.points, notes, unanswered)


def _grade_in_subprocess(grader: NotebookGrader, notebook: Reconstruction) -> NotebookResult:
    # As in grading, the lesson's imports do not count toward the time limits.
    given_cells = filter_by_role(grader.lesson, Role.GIVEN)
    modules = sorted({name for cell in given_cells for name in analyze_code(cell.source).imports})
    with closing(SubprocessLauncher(grader.checks_source, modules, Limits())) as launcher:
        try:
            return grader.grade(notebook, launcher)
        except SandboxError as error:
            raise UserError(f"The dry run failed. {error}") from error


def _compute_fingerprint(notebook: Reconstruction, directory: Path) -> str:
    sources = [cell.source for cell in notebook.cells if cell.is_executed]
    lesson_files = [directory / KEY_FILE, directory / CHECKS_FILE]
    return hash_files(directory, lesson_files, salt=repr([compute_code_fingerprint(), sources]))


def _read_cache(path: Path, fingerprint: str) -> NotebookResult | None:
    try:
        verdicts = json.loads(path.read_bytes())[fingerprint]
        return NotebookResult({name: Verdict.deserialize(v) for name, v in verdicts.items()}, [])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write_cache(path: Path, fingerprint: str, result: NotebookResult) -> None:
    if any(verdict.answered for verdict in result.verdicts.values()):
        verdicts = {name: verdict.serialize() for name, verdict in result.verdicts.items()}
        with suppress(OSError):  # the directory may be read-only
            write_atomically(path, json.dumps({fingerprint: verdicts}))


def _describe_unavailable_imports(notebook: Reconstruction) -> list[str]:
    notes: list[str] = []
    cells = [cell for cell in notebook.cells if cell.is_student_code]
    written_files = filter(None, (analyze_code(cell.source).written_file for cell in cells))
    available = GRADER_PACKAGES | {Path(file_name).stem for file_name in written_files}
    for cell in cells:
        packages = {name.partition(".")[0] for name in analyze_code(cell.source).imports}
        notes += (
            f"Cell {cell.number} imports `{package}`, which the grader may lack. It is guaranteed "
            "to have only NumPy, PyTorch, SciPy, pandas, scikit-learn, SymPy, matplotlib and the "
            "standard library."
            for package in sorted(packages - available - sys.stdlib_module_names)
        )
    return notes
