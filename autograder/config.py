"""The function that a class's nbgrader_config.py calls."""

from pathlib import Path
from typing import Any

from autograder.authoring.release import configure_release
from autograder.classroom.gradebook_location import format_gradebook_url, recover_external_gradebook
from autograder.classroom.paths import ClassPaths


def configure_class(c: Any) -> None:
    """Register `nbgrader_plugins` in the config `c`, by name, so that nbgrader is not imported."""
    configure_release(c)
    plugins = "autograder.nbgrader_plugins"
    c.GenerateAssignment.preprocessors.prepend([f"{plugins}.generate.DropWrittenPoints"])
    c.GenerateAssignment.exporter_class = f"{plugins}.converters.GenerateAssignmentCommand"
    c.Autograde.exporter_class = f"{plugins}.converters.AutogradeCommand"
    c.GenerateFeedback.exporter_class = f"{plugins}.converters.GenerateFeedbackCommand"
    c.ExchangeFactory.release_assignment = f"{plugins}.exchange.ReleaseAssignment"
    c.ExchangeFactory.collect = f"{plugins}.exchange.CollectSubmissions"
    c.ExchangeFactory.release_feedback = f"{plugins}.exchange.ReleaseFeedback"
    c.ExportApp.plugin_class = f"{plugins}.export.FinalScoreExport"
    c.HTMLExporter.preprocessors = [
        f"{plugins}.formgrader.InsertRubrics",
        f"{plugins}.formgrader.EscapeNames",
    ]
    c.AssignLatePenalties.plugin_class = f"{plugins}.late_penalty.PercentPerDay"
    _configure_gradebook(c)


def _configure_gradebook(c: Any) -> None:
    """nbgrader's default URL does not escape the class's path."""
    paths = ClassPaths(Path(c.CourseDirectory.get("root", ".")).resolve())
    url = format_gradebook_url(paths)
    if "%" in url and paths.is_class and "db_url" not in c.CourseDirectory:
        c.CourseDirectory.db_url = url
        recover_external_gradebook(paths)  # before any program creates an empty one at `url`
