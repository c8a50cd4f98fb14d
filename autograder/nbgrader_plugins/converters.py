"""`nbgrader generate_assignment`, `autograde` and `generate_feedback`, and their buttons."""

from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import NbGraderException

from autograder.assignments.prepare import open_assignment, open_release
from autograder.classroom.directory import Classroom
from autograder.errors import UserError
from autograder.gradebook.assignments import read_assignment_names
from autograder.gradebook.students import read_students
from autograder.grading.batch import grade_class
from autograder.nbgrader_plugins.context import (
    open_classroom,
    select_assignments,
    select_submissions,
)
from autograder.nbgrader_plugins.feedback import refresh_feedback


class ConverterCommand(NotebookExporter):
    """Replaces the converter that has it as `exporter_class`. `patches` calls `run_command`."""

    def run_command(self) -> None:
        """Process each selected assignment, then raise NbGraderException if anything failed."""
        converter: Any = self.parent
        with open_classroom(converter, NbGraderException) as classroom:
            errors = []
            for name, students in self._select_work(classroom, converter.coursedir).items():
                try:
                    with _run_hooks(converter, classroom, name, students):
                        errors += self._process_assignment(converter, classroom, name, students)
                except UserError as error:
                    errors.append(str(error))
            if errors:
                raise UserError("\n".join(errors))

    def _select_work(self, classroom: Classroom, coursedir: Any) -> dict[str, list[str]]:
        return select_submissions(classroom, coursedir)

    def _process_assignment(
        self, converter: Any, classroom: Classroom, name: str, students: list[str]
    ) -> list[str]:
        """Process the submissions of `students`, and return an error for each that failed."""
        raise NotImplementedError


class GenerateAssignmentCommand(ConverterCommand):
    """Generates the release and keys, as `rnn-course handout` does."""

    def _select_work(self, classroom: Classroom, coursedir: Any) -> dict[str, list[str]]:
        return {name: ["."] for name in select_assignments(classroom, coursedir)}  # nbgrader's id

    def _process_assignment(
        self, converter: Any, classroom: Classroom, name: str, students: list[str]
    ) -> list[str]:
        if converter.no_database:
            raise UserError("--no-db is not supported: the gradebook must match the release.")
        if not (converter.create_assignment or name in read_assignment_names(classroom)):
            raise UserError(f"{name} is not in the gradebook, and create_assignment is False.")
        with open_release(classroom, name, converter.force):
            converter.log.info("%s is up to date.", classroom.paths.get_release_directory(name))
        return []


class AutogradeCommand(ConverterCommand):
    """Grades as `rnn-course grade` does."""

    def _process_assignment(
        self, converter: Any, classroom: Classroom, name: str, students: list[str]
    ) -> list[str]:
        known = students if converter.create_student else read_students(classroom)
        errors = [f"{s} is not in the gradebook." for s in students if s not in known]
        if not (students := [student for student in students if student in known]):
            return errors
        batch = grade_class(classroom, name, converter.force, students=students)
        for summary in batch.summaries:
            converter.log.info("%s: %d of %d graded.", name, summary.graded_count, len(students))
            for student, graded in summary.submissions.items():
                notes = [f"{student}, {name}: {note}" for note in graded.open_review_notes]
                if graded.is_unscored:
                    errors += notes
                elif notes:
                    converter.log.warning("%s", "\n".join(notes))
        return errors + batch.errors


class GenerateFeedbackCommand(ConverterCommand):
    """Replaces nbgrader's feedback page, which shows hidden tests and loads scripts."""

    def _process_assignment(
        self, converter: Any, classroom: Classroom, name: str, students: list[str]
    ) -> list[str]:
        with open_assignment(classroom, name) as assignment:
            pages = refresh_feedback(assignment, students)
        converter.log.info("%s: feedback pages that are up to date: %d.", name, len(pages.files))
        return pages.errors


@contextmanager
def _run_hooks(
    converter: Any, classroom: Classroom, name: str, students: list[str]
) -> Iterator[None]:
    """Apply the options that nbgrader handles around each submission: hooks and permissions."""
    master_file, coursedir = classroom.load_master(name).path, converter.coursedir
    if not fnmatchcase(master_file.stem, coursedir.notebook_id):
        raise UserError(f"{name} has no notebook {coursedir.notebook_id}, only {master_file.stem}.")
    notebooks = {s: [f"{converter._format_source(name, s)}/{master_file.name}"] for s in students}
    for converter.notebooks in notebooks.values():
        converter.run_pre_convert_hook()
    yield
    for student, converter.notebooks in notebooks.items():
        if coursedir.groupshared:
            converter.set_permissions(name, student)
        converter.run_post_convert_hook()
