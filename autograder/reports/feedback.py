"""A student's feedback page: the scores, then each answer with its diagnosis."""

import hashlib
import math
import re
from pathlib import Path

from autograder.assignments.prepare import Assignment
from autograder.assignments.status import GradedSubmission
from autograder.atomic_write import write_atomically
from autograder.installation import compute_code_fingerprint
from autograder.reports.rendering import render_template
from autograder.reports.score_rows import build_score_rows, describe_extra_credit

HINTS = re.compile(r"<details>.*</details>", re.DOTALL)


def update_feedback(assignment: Assignment, graded: GradedSubmission, force: bool = False) -> Path:
    """Write the feedback page, unless this code has rendered it from the same result and grades."""
    classroom, student = assignment.classroom, graded.result.student
    path = classroom.paths.get_feedback_file(student, assignment.name, assignment.notebook_stem)
    fingerprint = hashlib.sha256(repr((graded, compute_code_fingerprint())).encode()).hexdigest()
    trailer = f"<!-- {fingerprint} -->\n".encode()
    if force or not (path.exists() and path.read_bytes().endswith(trailer)):
        classroom.get_submission(student, assignment.name).copy_exchange_files(path.parent)
        write_atomically(path, render_feedback(graded).encode(errors="replace") + trailer)
    return path


def render_feedback(graded: GradedSubmission) -> str:
    """Return the feedback page as self-contained HTML."""
    result, grades = graded.result, graded.grades
    answer_ids = {item.answer_id for item in result.items}
    extra_credits = [g.extra_credit or 0 for g in grades.cells.values() if not g.is_pending]
    bonus = sum(points for points in extra_credits if points > 0)
    deduction = sum(points for points in extra_credits if points < 0)
    return render_template(
        "feedback.html",
        result=result,
        grades=grades,
        rows=build_score_rows(graded),
        is_unscored=graded.is_unscored,
        pending_points=sum(grades.cells[name].max_score for name in grades.pending_cells),
        extra_credit_phrases=[describe_extra_credit(p) for p in (bonus, deduction) if p],
        lateness=_format_duration(grades.seconds_late),
        other_comments={c: text for c, text in grades.comments.items() if c not in answer_ids},
        remove_hints=lambda question: HINTS.sub("", question),
    )


def _format_duration(seconds: float) -> str:
    """Round up to a minute, as in "1 d 5 min", so that any lateness is visible."""
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    days, hours = divmod(hours, 24)
    parts = {"d": days, "h": hours, "min": minutes}
    return " ".join(f"{count}\N{NO-BREAK SPACE}{unit}" for unit, count in parts.items() if count)
