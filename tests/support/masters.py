"""Editing the master of a class under test."""

import json
from contextlib import contextmanager

from support.notebooks import find_cell


@contextmanager
def edit_master(sample_class):
    directory = sample_class.root / "source" / sample_class.assignment
    path = directory / sample_class.released_notebook.name
    notebook = json.loads(path.read_bytes())
    yield notebook
    path.write_text(json.dumps(notebook))


def set_points(sample_class, grade_id, points):
    with edit_master(sample_class) as master:
        find_cell(master, grade_id)["metadata"]["nbgrader"]["points"] = points
