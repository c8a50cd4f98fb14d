"""A class that exchanges files with an LMS."""

import contextlib
import csv
import io
import json
import sqlite3
import zipfile

from support.classes import SampleClass
from support.commands import run_cli_in_process
from support.notebooks import find_cell


def make_zip(files):
    """Return the bytes of a zip of `files`, which maps each name or ZipInfo to its content."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class LmsClass(SampleClass):
    """A class on the toy lesson. Its input files are written beside `root`."""

    def run_in_process(self, *arguments, status=0):
        return run_cli_in_process(*arguments, cwd=self.root, status=status)

    def make_submission(self, written="A sample answer.", **answers):
        """Return the bytes of a solved notebook, with `written` as the answer to "why"."""
        notebook = self.make_solved_notebook(**answers)
        find_cell(notebook, "why")["source"] = written
        return json.dumps(notebook).encode()

    def submit_with_timestamp(self, student, timestamp):
        path = self.submit(student, self.make_submission())
        path.with_name("timestamp.txt").write_text(timestamp)

    def write_input_file(self, name, content):
        path = self.root.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def collect(self, files, *options, status=0):
        """Run `collect` on a zip of `files`, and return its output."""
        download = self.write_input_file("download.zip", make_zip(files))
        return self.run_in_process("collect", self.assignment, download, *options, status=status)

    def read_files(self, step="submitted"):
        """Return the content of each file in the directory `step`, by relative path."""
        directory = self.root / step
        paths = (path for path in directory.rglob("*") if path.is_file())
        return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}

    def execute_sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.root / "gradebook.db")) as db, db:
            return db.execute(statement).fetchall()

    def read_rows(self, name):
        """Return the rows of the CSV file `name` in the class, by student."""
        return {row["student"]: row for row in read_csv(self.root / name)}
