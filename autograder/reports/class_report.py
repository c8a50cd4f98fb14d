"""The class report: what awaits the instructor, the score distribution, and common mistakes."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from autograder.assignments.status import (
    AssignmentStatus,
    GradedSubmission,
)
from autograder.atomic_write import write_atomically
from autograder.evaluation.formatting import AMBER, GREEN, GREY, RED, get_color
from autograder.evaluation.verdict import Verdict
from autograder.gradebook.grades import Grade
from autograder.reports.rendering import render_template
from autograder.reports.score_rows import build_score_rows

BIN_COUNT = 10
MAX_LISTED_MISTAKES = 10


class Outcome(Enum):
    """The kind of a verdict. The value is its RGB color."""

    CORRECT = GREEN
    PARTIAL = AMBER
    WRONG = RED
    BLANK = GREY
    REVIEW = "59,130,246"  # the autograder left it to manual grading


@dataclass
class ScoreDistribution:
    """The scores of one assignment. `histogram` has `BIN_COUNT` equal bins; the last is open."""

    scores: list[float]
    max_score: float
    median: float
    mean: float
    histogram: list[int]
    pending_count: int


@dataclass
class ExerciseStatistics:
    """The number of students with each outcome."""

    name: str
    is_dropped: bool
    outcome_counts: Counter[Outcome]

    @property
    def pass_rate(self) -> float:
        """The fraction of students with full credit."""
        return self.outcome_counts[Outcome.CORRECT] / self.outcome_counts.total()


@dataclass
class QuestionStatistics:
    """The progress of manual grading on one written question."""

    name: str
    max_score: float
    manual_scores: list[float]
    pending_count: int
    unanswered_count: int


def write_class_report(
    path: Path,
    course_id: str,
    statuses: list[AssignmentStatus],
    format_student: Callable[[str], str],
) -> None:
    """Write the report to `path`, with one section for each of `statuses`."""
    page = render_template(
        "class_report.html",
        course_id=course_id,
        sections=list(map(_summarize_assignment, statuses)),
        format_student=format_student,
    )
    write_atomically(path, page.encode(errors="replace"))


def _summarize_assignment(status: AssignmentStatus) -> dict[str, Any]:
    scored = [graded for graded in status.graded.values() if not graded.is_unscored]
    exercises = _summarize_exercises(scored)
    has_review = any(exercise.outcome_counts[Outcome.REVIEW] for exercise in exercises)
    return {
        "name": status.assignment.name,
        "submission_count": len(status.graded) + len(status.stale),
        "scored_count": len(scored),
        "review_groups": _group_by_review_notes(status),
        "pending_grades": _collect_pending_grades(scored),
        "distribution": _compute_distribution(scored),
        "exercises": exercises,
        "outcomes": [o for o in Outcome if has_review or o is not Outcome.REVIEW],
        "questions": _summarize_questions(scored),
        "mistakes": Counter(
            (grade_id, verdict.mistake.name, verdict.mistake.hint)
            for grade_id, verdict in _iter_verdicts(scored)
            if verdict.mistake
        ).most_common(MAX_LISTED_MISTAKES),
    }


def _group_by_review_notes(status: AssignmentStatus) -> dict[tuple[str, ...], list[str]]:
    """Map each distinct list of open notes to its students, since one cause can affect a class."""
    notes = {student: [reason] for student, reason in status.stale.items()}
    for student, graded in status.graded.items():
        notes[student] = list(graded.open_review_notes)
        if graded.is_unscored:
            names = ", ".join(f"`{name}`" for name in graded.grades.pending_cells)
            notes[student].append(f"To grade manually: {names}.")
    groups = defaultdict(list)
    for student in sorted(filter(notes.get, notes)):
        groups[tuple(notes[student])].append(student)
    return groups


def _collect_pending_grades(scored: list[GradedSubmission]) -> dict[str, dict[str, Grade]]:
    """Return the grades that await manual grading, by grade id in lesson order, then by student."""
    pending: dict[str, dict[str, Grade]] = defaultdict(dict)
    for graded in scored:
        for row in build_score_rows(graded):
            students = pending[row.grade_id]
            if row.grade.is_pending:
                students[graded.result.student] = row.grade
    return {grade_id: students for grade_id, students in pending.items() if students}


def _compute_distribution(scored: list[GradedSubmission]) -> ScoreDistribution | None:
    if not scored or not (max_score := scored[0].grades.max_score):
        return None
    scores = [graded.grades.score for graded in scored]
    bins = Counter(
        max(0, min(int(round(BIN_COUNT * score / max_score, 6)), BIN_COUNT - 1)) for score in scores
    )
    return ScoreDistribution(
        scores=scores,
        max_score=max_score,
        median=statistics.median(scores),
        mean=statistics.mean(scores),
        histogram=[bins[index] for index in range(BIN_COUNT)],
        pending_count=len([graded for graded in scored if graded.pending_reason]),
    )


def _summarize_exercises(scored: list[GradedSubmission]) -> list[ExerciseStatistics]:
    counts: dict[str, Counter[Outcome]] = defaultdict(Counter)
    for grade_id, verdict in _iter_verdicts(scored):
        outcome = Outcome.REVIEW if verdict.review_reason else Outcome(get_color(verdict))
        counts[grade_id][outcome] += 1
    return [
        ExerciseStatistics(name, not scored[0].grades.cells[name].max_score, outcome_counts)
        for name, outcome_counts in counts.items()
    ]


def _summarize_questions(scored: list[GradedSubmission]) -> list[QuestionStatistics]:
    items = (item for graded in scored for item in graded.result.items)
    questions = []
    for name in dict.fromkeys(item.grade_id for item in items if not item.verdict):
        grades = [graded.grades.cells[name] for graded in scored]
        final = [grade for grade in grades if not grade.is_pending]
        scores = [grade.score for grade in final if grade.manual_score is not None]
        if max_score := grades[0].max_score:
            pending_count, unanswered_count = len(grades) - len(final), len(final) - len(scores)
            questions.append(
                QuestionStatistics(name, max_score, scores, pending_count, unanswered_count)
            )
    return questions


def _iter_verdicts(scored: list[GradedSubmission]) -> Iterator[tuple[str, Verdict]]:
    for graded in scored:
        yield from ((item.grade_id, item.verdict) for item in graded.result.items if item.verdict)
