"""Grading one submission. `rnn-course grade` and nbgrader's autograde both call this."""

import logging
import threading
import traceback
from dataclasses import dataclass
from datetime import datetime

from autograder.assignments.prepare import Assignment
from autograder.assignments.status import compute_fingerprint
from autograder.classroom.directory import Classroom
from autograder.classroom.lesson_history import load_lesson_history
from autograder.classroom.results import ResultItem, SubmissionResult
from autograder.errors import UserError
from autograder.evaluation.formatting import format_text
from autograder.evaluation.key import KEY_FILE, LessonKey
from autograder.evaluation.verdict import Verdict
from autograder.exercise.spec import CHECKS_FILE
from autograder.grading.notebook_selection import select_notebook
from autograder.grading.review import add_review_reasons
from autograder.notebook.lesson import Notebook, Role
from autograder.notebook.reader import read_cells
from autograder.notebook.reconstruction import Reconstruction
from autograder.notebook_grader import NotebookGrader
from autograder.reports.autograded_notebook import build_autograded_notebook
from autograder.sandbox import confinement
from autograder.sandbox.launchers import ForkServerLauncher, SubprocessLauncher
from autograder.sandbox.limits import SandboxError

logger = logging.getLogger(__name__)


@dataclass
class GradingOutput:
    """All that grading one submission produces, before it is stored."""

    result: SubmissionResult
    autograded_notebook: Notebook
    timestamp: datetime | None


def describe_confinement_error() -> str | None:
    """Return the instructor's options if this system cannot confine code, and otherwise None."""
    error = confinement.get_confinement_error()
    return error and (
        f"Students' code cannot be confined here: {error}. docs/teaching.md has the steps for "
        "WSL2 or a Linux container. To run it with all of your own access, use "
        "`rnn-course grade --unconfined`."
    )


class SubmissionGrader:
    """Grades the submissions of `assignment`. It owns a fork server, so it must be closed."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment, classroom = assignment, assignment.classroom
        if not classroom.settings.unconfined:
            _require_confinement(classroom)
        source = classroom.paths.get_source_directory(assignment.name)
        checks_source = (source / CHECKS_FILE).read_text(encoding="utf-8")
        launcher = SubprocessLauncher if confinement.get_confinement_error() else ForkServerLauncher
        logger.debug("Grading %s with %s", assignment.name, launcher.__name__)
        limits = classroom.settings.limits
        self._launcher = launcher(checks_source, assignment.preload_modules, limits)
        hidden_key = LessonKey.read(classroom.paths.get_hidden_key_file(assignment.name))
        history = load_lesson_history(classroom.paths, assignment.name)
        public_key = LessonKey.read(source / KEY_FILE)
        self._grader = NotebookGrader(public_key, checks_source, hidden_key, history)
        self._verification_lock = threading.Lock()
        self._is_verified = False

    def close(self) -> None:
        """Stop the fork server and all workers."""
        self._launcher.close()

    def grade(self, student: str) -> GradingOutput:
        """Grade the submission of `student`. Thread-safe. Raises only if the master fails."""
        self._verify_master()
        assignment, grader = self._assignment, self._grader
        submission = assignment.classroom.get_submission(student, assignment.name)
        result = SubmissionResult(
            student, assignment.name, compute_fingerprint(assignment, student)
        )
        timestamp, notebook = None, None
        try:
            timestamp = submission.read_timestamp()
            notebook = select_notebook(submission, grader)
            graded = grader.grade(notebook, self._launcher)
            add_review_reasons(graded.verdicts, notebook)
            result.items = _build_items(notebook, graded.verdicts)
            result.repairs, result.ambiguities = notebook.repairs, notebook.ambiguities
            result.ambiguous_cells = notebook.ambiguous_cells
            result.cell_errors = graded.cell_errors
        except UserError as error:
            result.error = str(error)
        except Exception as error:
            logger.debug("Internal error while grading %r", student, exc_info=True)
            cause = traceback.format_exception_only(error)[-1].strip()
            result.error = f"The grader failed, and the student is not at fault. {cause}"
            result.fingerprint = None
        cells = (notebook or grader.reconstruct([])).cells
        autograded = build_autograded_notebook(grader.key.blank_notebook, cells, result)
        return GradingOutput(result, autograded, timestamp)

    def _verify_master(self) -> None:
        """If the master does not earn full credit on this machine, no score can be trusted."""
        with self._verification_lock:
            if self._is_verified:
                return
            master = self._assignment.classroom.load_master(self._assignment.name)
            try:
                notebook = self._grader.reconstruct(read_cells(master.path))
                verdicts = self._grader.grade(notebook, self._launcher).verdicts.values()
                failures = [format_text(verdict) for verdict in verdicts if not verdict.passed]
            except SandboxError as error:
                failures = [str(error)]
            if failures:
                raise UserError(
                    f"{master.name} was not graded, since its own reference answers fail on this "
                    f"machine. {failures[0]}"
                )
            self._is_verified = True


def _require_confinement(classroom: Classroom) -> None:
    if error := describe_confinement_error():
        raise UserError(error)
    for path in confinement.list_readable_paths():
        if classroom.paths.root.is_relative_to(path):
            raise UserError(f"The class is inside {path}, which graded code can read. Move it.")


def _build_items(notebook: Reconstruction, verdicts: dict[str, Verdict]) -> list[ResultItem]:
    items, question = [], ""
    for cell in notebook.cells:
        if not (lesson_cell := cell.lesson_cell):
            continue
        grade_id, points = lesson_cell.grade_id, lesson_cell.points
        if cell.role is Role.TEXT:
            question = lesson_cell.source
        elif cell.role is Role.ANSWER:
            answer, answer_id = cell.source, grade_id
        elif cell.role is Role.CHECK:
            verdict = verdicts[lesson_cell.exercise]
            score = None if points and verdict.review_reason else verdict.compute_score(points)
            items.append(ResultItem(grade_id, answer_id, answer, verdict.answered, score, verdict))
        elif cell.role is Role.WRITTEN:
            # Unassigned text may be the answer, which only manual grading can decide.
            needs_manual_grade = points and (cell.is_answered or notebook.has_unassigned_text)
            items.append(
                ResultItem(
                    grade_id=grade_id,
                    answer_id=grade_id,
                    answer=cell.source,
                    answered=cell.is_answered,
                    score=None if needs_manual_grade else 0.0,
                    question=question,
                    images=cell.images,
                )
            )
    return items
