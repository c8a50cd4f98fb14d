"""`nbgrader export`, with the scores of `rnn-course export`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nbgrader.plugins import CsvExportPlugin

from autograder.assignments.prepare import open_assignment
from autograder.assignments.status import refresh_assignment_status
from autograder.atomic_write import write_atomically
from autograder.classroom.directory import Classroom
from autograder.errors import UserError
from autograder.gradebook.assignments import read_assignment_names
from autograder.lms.spreadsheet import CellValue, format_csv
from autograder.lms.spreadsheet_file import BOM
from autograder.lms.student_registry import load_registry
from autograder.lms.student_scores import StudentScores, get_student_scores
from autograder.nbgrader_plugins.context import load_classroom

COLUMNS = [
    *("assignment", "duedate", "timestamp", "student_id", "last_name", "first_name", "email"),
    *("raw_score", "late_submission_penalty", "score", "max_score"),
]


class FinalScoreExport(CsvExportPlugin):
    """nbgrader's columns. A score that is not final is empty, where nbgrader writes 0."""

    def export(self, gradebook: Any) -> None:
        """Write one row per assignment and student to `to`."""
        application: Any = self.parent
        path = Path(self.to or "grades.csv")
        try:
            classroom = load_classroom(application)
            rows: list[list[CellValue]] = [[*COLUMNS]]
            for name in self._select_assignments(classroom):
                rows += self._generate_rows(gradebook, classroom, name)
            write_atomically(path, format_csv(rows).removeprefix(BOM))
        except (UserError, OSError) as error:
            application.fail("%s", error)
        self.log.info("Grades are in %s.", path)

    def _select_assignments(self, classroom: Classroom) -> list[str]:
        requested = list(map(str, self.assignment))
        for name in requested:
            classroom.require_assignment(name)
        recorded = read_assignment_names(classroom)
        names = requested or classroom.assignments
        return [name for name in names if name in recorded or classroom.list_students(name)]

    def _generate_rows(
        self, gradebook: Any, classroom: Classroom, name: str
    ) -> Iterator[list[CellValue]]:
        student_scores = _load_scores(classroom, name)
        assignment = gradebook.find_assignment(name)
        timestamps = {s.student_id: s.timestamp for s in assignment.submissions}
        details = {s.id: [s.last_name, s.first_name, s.email] for s in gradebook.students}
        registry, submitters = load_registry(classroom), student_scores.submitters
        students = {*registry.list_students(), *submitters}
        for student in sorted(students & set(map(str, self.student or students))):
            scores: list[CellValue] = [None] * 3
            if grades := student_scores.final.get(student):
                scores = [grades.raw_score, grades.late_penalty, grades.score]
            elif reason := student_scores.withheld.get(student):
                self.log.warning("%s, %s: not exported: %s", student, name, reason)
            times = [time and str(time) for time in (assignment.duedate, timestamps.get(student))]
            student_cells = [student, *details.get(student, [None] * 3)]
            yield [name, *times, *student_cells, *scores, assignment.max_score]


def _load_scores(classroom: Classroom, name: str) -> StudentScores:
    """Without submissions there is no status, so an unfinished master cannot stop the export."""
    if not classroom.list_students(name):
        return StudentScores({}, {}, {})
    with open_assignment(classroom, name) as assignment:
        return get_student_scores(refresh_assignment_status(assignment))
