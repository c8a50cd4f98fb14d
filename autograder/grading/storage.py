"""Storing the output of grading so that an interrupted run can be resumed."""

import json
from dataclasses import replace

from autograder.assignments.prepare import Assignment
from autograder.atomic_write import write_atomically
from autograder.classroom.results import load_result, save_result
from autograder.gradebook.recording import record_result
from autograder.grading.submission_grader import GradingOutput


def store_output(assignment: Assignment, output: GradingOutput) -> None:
    """Write the autograded notebook, the scores and the result.

    The previous result is invalidated first and the new one is saved last, so after an interruption
    the submission is graded again.
    """
    classroom, student = assignment.classroom, output.result.student
    if previous := load_result(classroom.paths, student, assignment.name):
        save_result(classroom.paths, replace(previous, fingerprint=None))
        if output.result.error:
            output.result.previous_answers = previous.last_graded_answers
    path = classroom.paths.get_autograded_file(student, assignment.name, assignment.notebook_stem)
    write_atomically(path, json.dumps(output.autograded_notebook))
    classroom.get_submission(student, assignment.name).copy_exchange_files(path.parent)
    record_result(classroom, output.result, output.timestamp, previous)
    save_result(classroom.paths, output.result)
