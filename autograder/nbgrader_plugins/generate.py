"""A class's addition to `nbgrader generate_assignment`."""

from typing import Any

from nbgrader.preprocessors import NbGraderPreprocessor

from autograder.classroom.settings import parse_settings


class DropWrittenPoints(NbGraderPreprocessor):
    """Implements `c.Grading.grade_written_answers = False`."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        """Set the points of each manually graded answer to 0."""
        if not parse_settings(self.config).grade_written_answers:
            for metadata in (cell.metadata.get("nbgrader", {}) for cell in nb.cells):
                if metadata.get("grade") and metadata.get("solution"):
                    metadata["points"] = 0
        return nb, resources
