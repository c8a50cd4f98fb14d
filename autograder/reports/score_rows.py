"""The rows of a feedback page's score table. They add up to the score before the late penalty."""

from dataclasses import dataclass

from autograder.assignments.status import GradedSubmission
from autograder.classroom.results import ResultItem
from autograder.evaluation.formatting import summarize_verdict
from autograder.gradebook.grades import Grade
from autograder.reports.rendering import format_number, format_points


@dataclass
class ScoreRow:
    """One graded cell. `item` is None for a task cell, and if the notebook was not autograded."""

    grade_id: str
    grade: Grade
    item: ResultItem | None

    @property
    def points(self) -> str:
        """The score as it is exported, and the maximum."""
        grade = self.grade
        if not (grade.max_score or grade.score):
            return "not counted"
        score = "–" if grade.is_pending else format_number(grade.score)
        return f"{score} / {format_number(grade.max_score)}"

    @property
    def status(self) -> str:
        """The result in a few words."""
        if self.grade.is_pending:
            return "needs manual grading"
        if self.grade.manual_score is not None:
            return "graded manually"
        if not (self.item and self.item.answered):
            return "not answered" if self.item else "not graded"
        verdict = self.item.verdict
        return summarize_verdict(verdict).removesuffix(" yet") if verdict else "answered"

    @property
    def explanation(self) -> str | None:
        """Why `points` differs from what the answer and its verdict suggest, if it does."""
        grade, sentences = self.grade, []
        if grade.is_outdated:
            return (
                "Your answer changed after it was graded. The earlier score of "
                f"{format_number(grade.manual_score or 0)} is not counted."
            )
        if grade.is_pending:
            return None
        if grade.max_score and grade.manual_score is not None:
            if (
                self.item
                and self.item.verdict
                and grade.auto_score not in (None, grade.manual_score)
            ):
                auto_score = format_number(grade.auto_score or 0)
                sentences.append(f"The grader replaced the automatic score of {auto_score}.")
            if grade.manual_score > grade.max_score:
                sentences.append("The grader gave more than the maximum.")
        if grade.extra_credit:
            sentences.append(f"Includes {describe_extra_credit(grade.extra_credit)}.")
        return " ".join(sentences) or None


def build_score_rows(graded: GradedSubmission) -> list[ScoreRow]:
    """Return a row for each cell in the gradebook: the result's items in order, then the rest."""
    items, cells = {item.grade_id: item for item in graded.result.items}, graded.grades.cells
    return [
        ScoreRow(name, cells[name], items.get(name)) for name in dict.fromkeys([*items, *cells])
    ]


def describe_extra_credit(points: float) -> str:
    """Return a noun phrase for `points` of extra credit. The formgrader accepts negative ones."""
    if points < 0:
        return f"a deduction of {format_points(-points)}"
    return f"{format_points(points)} of extra credit"
