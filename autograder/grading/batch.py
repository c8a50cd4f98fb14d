"""Grading every new or changed submission of a class, in parallel."""

import logging
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field

lazy from tqdm import tqdm

from autograder.assignments.prepare import Assignment, prepare_assignments
from autograder.assignments.status import GradedSubmission, ResultState, get_result_state
from autograder.classroom.directory import Classroom
from autograder.classroom.results import SubmissionResult, load_result
from autograder.errors import UserError
from autograder.gradebook.grades import read_grades
from autograder.gradebook.late_penalties import update_late_penalties
from autograder.grading.storage import store_output
from autograder.grading.submission_grader import SubmissionGrader
from autograder.reports.feedback import update_feedback

logger = logging.getLogger(__name__)

PREFETCH_PER_JOB = 16  # enough to keep the workers busy behind a slow submission; bounds memory


@dataclass
class AssignmentSummary:
    """Every submission of the assignment `name`, of which `graded_count` were graded now."""

    name: str
    submissions: dict[str, GradedSubmission]
    graded_count: int


@dataclass
class BatchResult:
    """The assignments that were graded, and the errors of those that could not be."""

    summaries: list[AssignmentSummary] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        """Whether every submission was autograded."""
        submissions = (s for summary in self.summaries for s in summary.submissions.values())
        return not self.errors and not any(graded.result.error for graded in submissions)


def grade_class(
    classroom: Classroom,
    assignment: str | None,
    force: bool = False,
    job_count: int | None = None,
    students: list[str] | None = None,
) -> BatchResult:
    """Grade `assignment`, or all assignments. An error in one does not stop the others.

    `students`, who must have submitted `assignment`, restricts the run to their submissions.
    """
    batch, job_count = BatchResult(), job_count or os.process_cpu_count() or 1
    with classroom.lock():
        for name in classroom.list_submitted_assignments(assignment):
            try:
                [prepared] = prepare_assignments(classroom, [name])
                selected = students or classroom.list_students(name)
                batch.summaries.append(_grade_assignment(prepared, selected, force, job_count))
            except UserError as error:
                logger.debug("Cannot grade %s", name, exc_info=True)
                batch.errors.append(str(error))
    return batch


def _grade_assignment(
    assignment: Assignment, students: list[str], force: bool, job_count: int
) -> AssignmentSummary:
    classroom = assignment.classroom
    results = {} if force else _load_current_results(assignment, students)
    if pending := [student for student in students if student not in results]:
        results |= _grade_submissions(assignment, pending, job_count)
    grades = update_late_penalties(classroom, assignment.name)
    submissions = {s: GradedSubmission(results[s], grades[s]) for s in students}
    for graded in submissions.values():
        update_feedback(assignment, graded, force)
    return AssignmentSummary(assignment.name, submissions, len(pending))


def _load_current_results(
    assignment: Assignment, students: list[str]
) -> dict[str, SubmissionResult]:
    grades = read_grades(assignment.classroom, assignment.name)
    return {
        student: result
        for student in students
        if (result := load_result(assignment.classroom.paths, student, assignment.name))
        and get_result_state(assignment, result, grades.get(student)) is ResultState.CURRENT
    }


def _grade_submissions(
    assignment: Assignment, students: list[str], job_count: int
) -> dict[str, SubmissionResult]:
    results = {}
    with closing(SubmissionGrader(assignment)) as grader:
        pool = ThreadPoolExecutor(job_count)
        try:
            outputs = pool.map(grader.grade, students, buffersize=PREFETCH_PER_JOB * job_count)
            for output in tqdm(outputs, assignment.name, len(students), leave=False, disable=None):
                store_output(assignment, output)
                results[output.result.student] = output.result
                logger.debug("Graded %r", output.result.student)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # closing the grader ends running jobs
    return results
