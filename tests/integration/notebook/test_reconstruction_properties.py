"""Property tests of reconstruction, on randomly edited notebooks and on arbitrary JSON."""

import copy
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.errors import UserError
from autograder.evaluation.key import LessonKey
from autograder.notebook.reader import parse_cells
from autograder.notebook_grader import NotebookGrader
from autograder.sandbox.launchers import ForkServerLauncher
from autograder.sandbox.limits import Limits
from support.classes import FULL_SCORES
from support.notebooks import insert_cells, make_code_cell, make_markdown_cell
from support.submissions import HELPER, USES_HELPER

EXTRA_CODE = ["print(undefined)", "%pip install x", "exit()", "def broken(:", "", "    x = 1", "\0"]
EDIT_KINDS = ["move", "copy", "strip", "add_code", "add_text", "tag", "delete", "clear"]
EDITS = st.tuples(st.sampled_from(EDIT_KINDS), st.integers(0, 40), st.integers(0, 40))
FIELDS = "cells worksheets source metadata cell_type outputs data nbgrader grade_id id attachments"
JSON_VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["code", "layer", "layer-answer", "why", "\ud800"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(FIELDS.split()), inner),
)


def has_definition(cell):
    return cell["cell_type"] == "code" and "def " in "".join(cell["source"])


def apply_edit(cells, kind, index, target_index):
    """Edit `cells` in place, without removing a function definition."""
    index, target_index = index % len(cells), target_index % len(cells)
    cell = cells[index]
    match kind:
        case "move":
            cells.insert(target_index, cells.pop(index))
        case "copy":
            cells.insert(target_index, copy.deepcopy(cell))
        case "strip":
            cells[index] = {k: v for k, v in cell.items() if k != "id"} | {"metadata": {}}
        case "add_code":
            cells.insert(index, make_code_cell(EXTRA_CODE[target_index % len(EXTRA_CODE)]))
        case "add_text":
            cells.insert(index, make_markdown_cell("def layer(x, W): is what I wrote"))
        case "tag":
            cell["metadata"]["tags"] = ["experiment", "skip-execution"]
        case "delete" if not has_definition(cell):
            del cells[index]
        case "clear" if not has_definition(cell):
            cell["source"] = "pass"


@pytest.fixture(scope="module")
def grader(pristine_toy):
    source = pristine_toy.root / "source/toy"
    public_key = LessonKey.read(source / "key.json")
    hidden_key = LessonKey.read(pristine_toy.root / "private/keys/toy/key.json")
    return NotebookGrader(public_key, (source / "checks.py").read_text(), hidden_key)


@pytest.fixture(scope="module")
def launcher(grader):
    with closing(ForkServerLauncher(grader.checks_source, [], Limits())) as launcher:
        yield launcher


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(EDITS, min_size=3, max_size=25))
def test_edits_to_a_correct_notebook_cost_no_points(pristine_toy, grader, launcher, edits):
    notebook = pristine_toy.make_solved_notebook(layer=USES_HELPER)
    insert_cells(notebook, "layer-answer", make_code_cell(HELPER))
    for edit in edits:
        apply_edit(notebook["cells"], *edit)
    reconstruction = grader.reconstruct(parse_cells(notebook, "toy.ipynb"))
    verdicts = grader.grade(reconstruction, launcher).verdicts
    assert {name for name, verdict in verdicts.items() if verdict.passed} == FULL_SCORES.keys()
    assert reconstruction.ambiguities == []


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(JSON_VALUES, max_size=4))
def test_any_json_is_rejected_or_reconstructed_into_the_whole_lesson(grader, cells):
    try:
        reconstruction = grader.reconstruct(parse_cells({"cells": cells}, "toy.ipynb"))
    except UserError as error:
        assert "has no cells" in str(error)
    else:
        assert [c.lesson_cell for c in reconstruction.cells if c.lesson_cell] == grader.lesson
