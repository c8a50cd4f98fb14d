"""Preprocessors for the formgrader's page of one submission."""

from html import escape
from pathlib import Path
from typing import Any

import nbformat
from nbgrader.preprocessors import NbGraderPreprocessor

from autograder.classroom.directory import Classroom
from autograder.errors import UserError
from autograder.notebook.lesson import Role, filter_by_role


class InsertRubrics(NbGraderPreprocessor):
    """Shows the model answer and rubric. They are only on the page, and in no saved file."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        """Insert the master's cell below each written answer."""
        if not _is_formgrader(resources):
            return nb, resources
        classroom = Classroom(Path(self.config.CourseDirectory.root), self.config)
        try:
            master = classroom.load_master(resources["assignment_id"])
        except UserError as error:  # the stored answers can still be graded
            notice = f"<p><b>The rubrics cannot be shown.</b> {escape(str(error))}</p>"
            nb.cells.insert(0, nbformat.v4.new_markdown_cell(notice))
            return nb, resources
        rubrics = {cell.grade_id: cell for cell in filter_by_role(master.cells, Role.WRITTEN)}
        cells = []
        for cell in nb.cells:
            cells.append(cell)
            if rubric := rubrics.get(cell.metadata.get("nbgrader", {}).get("grade_id")):
                quoted = f"*For graders only*\n\n{rubric.source}".replace("\n", "\n> ")
                attachments = rubric.raw.get("attachments", {})
                cells.append(nbformat.v4.new_markdown_cell(f"> {quoted}", attachments=attachments))
        nb.cells = cells
        return nb, resources


class EscapeNames(NbGraderPreprocessor):
    """The formgrader's template does not escape names, which students can choose in an LMS."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        """Escape the student's id and names in `resources`."""
        if _is_formgrader(resources):
            resources["notebook_path"] = escape(resources["notebook_path"])
            for key in filter(resources.get, ("student", "first_name", "last_name")):
                resources[key] = f'<span class="tex2jax_ignore">{escape(resources[key])}</span>'
        return nb, resources


def _is_formgrader(resources: Any) -> bool:
    """Other users of nbconvert's HTML exporter do not pass a submission id."""
    return "submission_id" in resources
