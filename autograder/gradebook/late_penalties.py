"""Late penalties. nbgrader computes them before manual grading, so they are recomputed on use."""

from typing import Any

from traitlets.utils.importstring import import_item

from autograder.classroom.directory import Classroom
from autograder.gradebook.connection import begin_transaction, update_rows
from autograder.gradebook.grades import SubmissionGrades, read_grades
from autograder.gradebook.schema import SUBMITTED_NOTEBOOK


def update_late_penalties(
    classroom: Classroom, assignment: str, student: str | None = None
) -> dict[str, SubmissionGrades]:
    """Recompute and store the penalties of all students or of `student`. Returns their grades."""
    all_grades = read_grades(classroom, assignment, student)
    # Loading the plugin imports nbgrader, which is slow.
    plugin = _load_plugin(classroom) if any(g.seconds_late for g in all_grades.values()) else None
    rows = {}
    for student_id, grades in all_grades.items():
        penalty = 0.0
        if plugin and grades.seconds_late:
            value = plugin.late_submission_penalty(
                student_id, grades.raw_score, grades.seconds_late
            )
            penalty = max(0, min(value or 0, grades.raw_score))
        if penalty != grades.late_penalty:
            grades.late_penalty = penalty
            rows[grades.notebook_id] = {"late_submission_penalty": penalty or None}
    if rows:
        with begin_transaction(classroom) as connection:
            update_rows(connection, SUBMITTED_NOTEBOOK, rows)
    return all_grades


def _load_plugin(classroom: Classroom) -> Any:
    plugin_class = classroom.config.AssignLatePenalties.plugin_class
    plugin_class = import_item(plugin_class) if isinstance(plugin_class, str) else plugin_class
    return plugin_class(config=classroom.config)
