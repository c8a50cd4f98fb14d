"""nbgrader's `generate_assignment`, restricted to one master notebook."""

import logging
import tempfile
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory

from autograder.errors import UserError


def convert_master(config: Any, root: Path, master_file: Path) -> bytes:
    """Return the student version of `master_file`, which is in the course directory `root`."""
    lesson, collector = master_file.parent.name, _ErrorCollector()
    log = logging.Logger("nbgrader", logging.ERROR)
    log.addHandler(collector)
    with tempfile.TemporaryDirectory() as scratch:
        coursedir = CourseDirectory(config=config)
        converter = _MasterConverter(coursedir=coursedir, config=config, log=log)
        coursedir.root, coursedir.assignment_id, coursedir.notebook_id = str(root), lesson, "*"
        coursedir.source_directory = str(master_file.parents[1].relative_to(root))
        coursedir.release_directory, coursedir.ignore = scratch, ["*"]
        converter.master_file, converter.exporter_class = master_file, NotebookExporter
        try:
            converter.start()
        except NbGraderException as error:
            cause = collector.cause or error
            raise UserError(f"{lesson}: nbgrader cannot generate it. {cause}") from None
        return Path(scratch, lesson, master_file.name).read_bytes()


class _MasterConverter(GenerateAssignment):
    """Converts `master_file`. The base class finds notebooks with an unescaped glob pattern."""

    master_file: Path

    def init_notebooks(self) -> None:
        directory = self._format_source(self.coursedir.assignment_id, ".")
        self.assignments = {directory: [f"{directory}/{self.master_file.name}"]}

    def run_pre_convert_hook(self) -> None:
        """The instructor's hooks belong to nbgrader's command, and must see the real release."""

    run_post_convert_hook = run_pre_convert_hook


class _ErrorCollector(logging.Handler):
    """nbgrader logs the cause of a failure as a traceback, and raises a generic exception."""

    cause: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if not self.cause and (text := record.getMessage()).startswith("Traceback"):
            self.cause = text.strip().splitlines()[-1]
