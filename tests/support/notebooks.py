"""Editing and searching notebooks as JSON."""

import json
import re

from autograder.notebook.lesson import Role, make_cell


def find_cell(notebook, grade_id):
    cells = notebook["cells"]
    return next(c for c in cells if c["metadata"].get("nbgrader", {}).get("grade_id") == grade_id)


def make_code_cell(source):
    return make_cell(source, is_code=True)


def make_markdown_cell(source):
    return make_cell(source, is_code=False)


def insert_cells(notebook, before_grade_id, *cells):
    """Insert `cells` in place, and return `notebook`."""
    index = notebook["cells"].index(find_cell(notebook, before_grade_id))
    notebook["cells"][index:index] = cells
    return notebook


def find_leaked_solutions(master, paths):
    """Return the grade ids of the solutions of `master` that occur in one of the files."""

    def remove_whitespace(source):
        return "".join(source.split())

    texts = []
    for path in paths:
        if path.suffix == ".ipynb":
            cells = json.loads(path.read_bytes())["cells"]
            texts.append(remove_whitespace("".join("".join(cell["source"]) for cell in cells)))
        elif path.suffix in (".py", ".md", ".json", ".toml", ".html", ".svg"):
            texts.append(remove_whitespace(path.read_text(encoding="utf-8").replace("\\n", "")))
    leaked = []
    for cell in master.cells:
        regions = re.findall(r"### BEGIN SOLUTION(.*?)### END SOLUTION", cell.source, re.DOTALL)
        secrets = [cell.source[:120]] if cell.role is Role.WRITTEN else regions
        if secrets and any(all(remove_whitespace(s) in text for s in secrets) for text in texts):
            leaked.append(cell.grade_id)
    return leaked
