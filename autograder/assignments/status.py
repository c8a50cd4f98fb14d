"""Which of an assignment's submissions have a valid result, and which scores are final."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from enum import Enum, auto

from autograder.assignments.prepare import Assignment, prepare_assignments
from autograder.classroom.directory import Classroom
from autograder.classroom.receipts import load_receipts
from autograder.classroom.results import Fingerprint, SubmissionResult, load_result
from autograder.errors import UserError
from autograder.gradebook.grades import SubmissionGrades
from autograder.gradebook.late_penalties import update_late_penalties
from autograder.installation import compute_code_fingerprint

logger = logging.getLogger(__name__)


class NoGradedSubmissionsError(UserError):
    """No submission of `assignment` is usable. The message gives one of `reasons`, by student."""

    def __init__(self, assignment: str, reasons: dict[str, str]) -> None:
        examples = (f"For example, {student!r}: {reason!r}" for student, reason in reasons.items())
        advice = next(examples, "Run `rnn-course collect`, then `grade`.")
        super().__init__(f"{assignment} has no graded submissions. {advice}")


class ResultState(Enum):
    """How a stored result relates to the submission, the master and the grader as they are now."""

    CURRENT = auto()
    OTHER_VERSION = auto()  # only the grader's code differs: usable, but `grade` regrades it
    STALE = auto()


@dataclass
class GradedSubmission:
    """A submission's stored result, with its grades from the gradebook."""

    result: SubmissionResult
    grades: SubmissionGrades

    @property
    def is_unscored(self) -> bool:
        """Whether autograding failed, and manual grading has not yet replaced it."""
        return bool(self.result.error and self.grades.pending_cells)

    @property
    def pending_reason(self) -> str | None:
        """Why the score is not final, or None if it is."""
        if self.is_unscored:
            return f"could not be autograded, and needs manual grading. {self.result.error}"
        pending = self.grades.pending_cells
        return f"needs manual grading: {', '.join(pending)}" if pending else None

    @property
    def open_review_notes(self) -> list[str]:
        """The review notes that the instructor has not settled, and the outdated manual scores."""
        result, cells = self.result, self.grades.cells
        if result.error:
            notes = result.review_notes if self.is_unscored else []
        else:
            notes = [note for note in result.ambiguities if not self._is_settled(note)]
            pending_items = (item for item in result.items if cells[item.grade_id].is_pending)
            notes += filter(None, (item.review_note for item in pending_items))
        return notes + [
            f"The answer to `{name}` has changed since it was graded manually."
            for name, grade in cells.items()
            if grade.is_outdated
        ]

    def _is_settled(self, ambiguity: str) -> bool:
        """Clearing the formgrader's flag settles it, as does a score for each answer concerned."""
        names = self.result.ambiguous_cells.get(ambiguity) or self.grades.cells
        grades = (self.grades.cells[name] for name in names)
        is_scored = all(g.manual_score is not None and not g.is_pending for g in grades)
        return is_scored or not self.grades.is_flagged


@dataclass
class AssignmentStatus:
    """Each submission of `assignment`, by student: `graded`, or `stale` with the reason."""

    assignment: Assignment
    graded: dict[str, GradedSubmission] = field(default_factory=dict)
    stale: dict[str, str] = field(default_factory=dict)

    @property
    def pending_reasons(self) -> dict[str, str]:
        """The graded submissions whose score is not final, with the reason."""
        return {s: reason for s, graded in self.graded.items() if (reason := graded.pending_reason)}

    @property
    def withheld_reasons(self) -> dict[str, str]:
        """Every submission without a final score, with the reason."""
        return self.stale | self.pending_reasons

    @property
    def final_grades(self) -> dict[str, SubmissionGrades]:
        """The grades that may be exported."""
        return {s: graded.grades for s, graded in self.graded.items() if not graded.pending_reason}


def compute_fingerprint(assignment: Assignment, student: str) -> Fingerprint | None:
    """Return the fingerprint that grading would have now, or None if a file is unreadable."""
    classroom = assignment.classroom
    try:
        submission = classroom.get_submission(student, assignment.name).compute_fingerprint()
    except OSError:  # grading reports the cause
        return None
    limits = astuple(classroom.settings.limits)
    return Fingerprint(
        assignment.source_fingerprint, limits, submission, compute_code_fingerprint()
    )


def get_result_state(
    assignment: Assignment, result: SubmissionResult | None, grades: SubmissionGrades | None
) -> ResultState:
    """Compare `result` with the current fingerprint, with `grades` and with autograded/."""
    if not (result and grades and result.fingerprint):
        return ResultState.STALE
    scores = {item.grade_id: item.score for item in result.items}
    fingerprint = compute_fingerprint(assignment, result.student)
    autograded_file = assignment.classroom.paths.get_autograded_file(
        result.student, assignment.name, assignment.notebook_stem
    )
    if not (
        fingerprint
        and fingerprint.has_same_inputs(result.fingerprint)
        and all(grade.auto_score == scores.get(name) for name, grade in grades.cells.items())
        and autograded_file.exists()
    ):
        return ResultState.STALE
    return ResultState.CURRENT if fingerprint == result.fingerprint else ResultState.OTHER_VERSION


@contextmanager
def open_submitted_assignments(
    classroom: Classroom, name: str | None
) -> Iterator[list[AssignmentStatus]]:
    """Lock the class, and refresh the status of `name` or of every assignment with submissions."""
    with classroom.lock():
        if not (names := classroom.list_submitted_assignments(name)):
            raise UserError(
                f"{name or 'The class'} has no submissions. Run `rnn-course collect`, then `grade`."
            )
        yield list(map(refresh_assignment_status, prepare_assignments(classroom, names)))


def refresh_assignment_status(assignment: Assignment) -> AssignmentStatus:
    """Update the late penalties of `assignment`, then load the status of each submission."""
    classroom, status = assignment.classroom, AssignmentStatus(assignment)
    grades = update_late_penalties(classroom, assignment.name)
    students = classroom.list_students(assignment.name)
    receipts = load_receipts(classroom.paths, assignment.name)
    members = {student for student, receipt in receipts.items() if receipt.group in students}
    removed = grades.keys() - students - members  # a member's work has moved to their group
    status.stale = dict.fromkeys(sorted(removed), "no longer in submitted/")
    states = set()
    for student in students:
        result = load_result(classroom.paths, student, assignment.name)
        states.add(state := get_result_state(assignment, result, grades.get(student)))
        if result and state is not ResultState.STALE:
            status.graded[student] = GradedSubmission(result, grades[student])
        else:
            reason = "changed since it was graded" if result else "not graded yet"
            status.stale[student] = f"{reason}; run `rnn-course grade`"
    if ResultState.OTHER_VERSION in states:
        logger.warning(
            "%s was graded by another version of rnn-course. `rnn-course grade` regrades it.",
            assignment.name,
        )
    return status
