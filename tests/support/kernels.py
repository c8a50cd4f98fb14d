"""Running a notebook in a real kernel."""

import json
import os


def execute_notebook(notebook, directory, allow_errors=True, **environment):
    """Return a copy of `notebook` with its outputs. Without `allow_errors`, an error raises."""
    # Imported here, so that `pytest -m cuda` can collect the lessons' tests without them.
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.v4.reads(json.dumps(notebook))
    client = NotebookClient(notebook, allow_errors=allow_errors, skip_cells_with_tag="none")
    client.execute(cwd=directory, env=os.environ | environment)
    return notebook


def get_stdout(cell):
    return "".join(output.get("text", "") for output in cell.outputs)
