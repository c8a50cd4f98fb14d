"""The feedback pages in one zip, named so that the LMS delivers each to its student."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path

from autograder.assignments.prepare import Assignment
from autograder.assignments.status import (
    AssignmentStatus,
    NoGradedSubmissionsError,
    refresh_assignment_status,
)
from autograder.atomic_write import write_atomically
from autograder.classroom.receipts import Receipt, load_receipts
from autograder.lms.platforms import PLATFORMS
from autograder.lms.platforms.base import Platform
from autograder.lms.student_scores import get_student_scores
from autograder.reports.feedback import update_feedback


@dataclass
class FeedbackArchive:
    """The zip at `path`, with the page of each of `status.graded` for its student or members."""

    path: Path
    status: AssignmentStatus
    page_count: int
    platforms: list[Platform]  # those that the submissions were collected from
    students_without_platform: list[str]


def write_feedback_archive(assignment: Assignment, output: Path | None) -> FeedbackArchive:
    """Update the feedback pages, and write their zip to `output` or to exports/."""
    status = refresh_assignment_status(assignment)
    if not status.graded:
        raise NoGradedSubmissionsError(assignment.name, status.stale)
    pages = {s: update_feedback(assignment, graded) for s, graded in status.graded.items()}
    stored_receipts, receipts = load_receipts(assignment.classroom.paths, assignment.name), {}
    files = {}  # an LMS may take one file for a whole group
    for student, submitter in get_student_scores(status).submitters.items():
        if submitter in pages:
            receipt = receipts[student] = stored_receipts.get(student, Receipt())
            prefix = receipt.feedback_prefix or f"{student}/{assignment.notebook_stem}-"
            files[f"{prefix}feedback.html"] = pages[submitter]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, page in files.items():
            archive.writestr(name, page.read_bytes())
    path = output or assignment.classroom.paths.get_feedback_archive_file(assignment.name)
    write_atomically(path, buffer.getvalue())
    platform_names = {receipt.platform for receipt in receipts.values()}
    return FeedbackArchive(
        path,
        status,
        len(files),
        [platform for name, platform in PLATFORMS.items() if name in platform_names],
        [student for student, receipt in receipts.items() if not receipt.platform],
    )
