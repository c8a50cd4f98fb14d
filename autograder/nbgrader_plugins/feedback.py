"""The feedback pages that nbgrader's Generate Feedback and Release Feedback may use."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from autograder.assignments.prepare import Assignment
from autograder.assignments.status import refresh_assignment_status
from autograder.reports.feedback import update_feedback

logger = logging.getLogger(__name__)


@dataclass
class FeedbackPages:
    """The current page of each student, and an error for each whose result is stale."""

    files: dict[str, Path] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)


def refresh_feedback(assignment: Assignment, students: list[str]) -> FeedbackPages:
    """Update the pages of `students` as `rnn-course return` does, and delete the stale ones."""
    status, pages, name = refresh_assignment_status(assignment), FeedbackPages(), assignment.name
    for student in students:
        if graded := status.graded.get(student):
            pages.files[student] = update_feedback(assignment, graded)
            if graded.pending_reason:
                logger.warning("%s, %s: not final: %s", student, name, graded.pending_reason)
        else:
            paths = assignment.classroom.paths
            paths.get_feedback_file(student, name, assignment.notebook_stem).unlink(missing_ok=True)
            pages.errors.append(f"{student}, {name}: no feedback: {status.stale[student]}")
    return pages
