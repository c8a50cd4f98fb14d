"""The handout: a zip of the release, with the packages and data that the notebook needs."""

import io
import json
import re
import time
import zipfile
from pathlib import Path

from autograder.assignments.bundle import list_package_files
from autograder.assignments.figures import embed_figures
from autograder.assignments.prepare import Assignment
from autograder.atomic_write import write_atomically
from autograder.authoring.release import read_released_notebook
from autograder.evaluation.key import KEY_FILE
from autograder.exercise.spec import CHECKS_FILE
from autograder.installation import list_visible_files
from autograder.notebook.handout_markup import format_setup_cell
from autograder.notebook.lesson import Cell, Notebook, get_source, make_cell


def write_handout(assignment: Assignment) -> Path:
    """Write the handout of `assignment`, and return its path."""
    files = _gather_files(assignment)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        # The set-up cell tests for the key, so with the key last it resumes a partial extraction.
        for name in sorted(files, key=lambda name: (name == KEY_FILE, name)):
            entry = zipfile.ZipInfo(f"{assignment.name}/{name}", time.localtime()[:6])
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    path = assignment.classroom.paths.get_handout_file(assignment.name)
    write_atomically(path, buffer.getvalue())
    return path


def _gather_files(assignment: Assignment) -> dict[str, bytes]:
    release = assignment.classroom.paths.get_release_directory(assignment.name)
    notebook = read_released_notebook(release)
    code = "\n".join(map(_extract_code, notebook["cells"]))
    paths = list_package_files(code + (release / CHECKS_FILE).read_text(encoding="utf-8"))
    paths |= {path.as_posix(): release / path for path in list_visible_files(release)}
    files = {name: path.read_bytes() for name, path in paths.items()}
    portable = json.dumps(_make_portable(notebook, release), indent=1).encode()
    return files | {f"{assignment.notebook_stem}.ipynb": portable}


def _extract_code(cell: Cell) -> str:
    """Inline code in Markdown counts, since the text may suggest it to the student."""
    source = get_source(cell)
    return source if cell["cell_type"] == "code" else "\n".join(re.findall("`[^`]+`", source))


def _make_portable(notebook: Notebook, release: Path) -> Notebook:
    cells = [
        cell
        if cell["cell_type"] == "code"
        else cell | {"source": embed_figures(get_source(cell), release)}
        for cell in notebook["cells"]
    ]
    setup_cell = make_cell(format_setup_cell(release.name), is_code=True)
    setup_cell["metadata"]["deletable"] = False
    if "id" in cells[0]:  # nbformat before 4.5 forbids cell ids
        setup_cell["id"] = "handout-set-up"
    cells.insert([cell["cell_type"] for cell in cells].index("code"), setup_cell)
    return notebook | {"cells": cells}
