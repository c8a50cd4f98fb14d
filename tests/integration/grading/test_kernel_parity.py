"""What passes in a student's kernel passes in grading, or else needs manual grading."""

import csv

import pytest

from support.classes import FULL_SCORES, REFERENCE_ANSWERS
from support.notebooks import find_cell, insert_cells, make_code_cell
from support.submission_case import ZERO_LAYER_SCORES
from support.submissions import WRONG_LAYER

PENDING_LAYER_SCORES = FULL_SCORES | {"layer": None}
EXPERIMENT_INDEX = 5
SQUASH = "squash(x @ W.T)"
WRITE_HELPER = "%%writefile helper.py\nfrom numpy import tanh as squash"
SAVED_PASS = {
    "output_type": "display_data",
    "data": {"text/plain": ["✓ layer: correct\n", "  ✓ h"]},
}


def make_notebook(toy, expression, preamble="", added=None, setup="", experiment="", outputs=()):
    """Return a solved notebook whose `layer` returns `expression`."""
    answer = f"{preamble}\ndef layer(x, W):\n    return {expression}"
    notebook = toy.make_solved_notebook(layer=answer)
    notebook["cells"][EXPERIMENT_INDEX]["source"].append(f"\n{experiment}")
    find_cell(notebook, "setup")["source"].append(f"\n{setup}")
    find_cell(notebook, "layer")["outputs"] = list(outputs)
    return insert_cells(notebook, "layer-answer", make_code_cell(added)) if added else notebook


# The arguments of `make_notebook`, by student.
PASSING = {
    "scipy": {"preamble": "from scipy.special import expit", "expression": "2*expit(2*x@W.T) - 1"},
    "pandas": {"preamble": "import pandas", "expression": "np.tanh(pandas.DataFrame(x).dot(W.T))"},
    "sklearn": {
        "preamble": "from sklearn.cluster import KMeans\nmodel = KMeans(1).fit([[1.0]])",
        "expression": "np.tanh(x @ W.T) * model.cluster_centers_",
    },
    "writefile": {"added": WRITE_HELPER, "preamble": "from helper import *", "expression": SQUASH},
    "run_magic": {"added": WRITE_HELPER, "preamble": "%run helper.py", "expression": SQUASH},
    "pylab_magic": {"setup": "%pylab inline", "expression": "tanh(x @ W.T)"},
    "star_in_locked": {"setup": "from numpy import *", "expression": "tanh(x @ W.T)"},
    "star_in_experiment": {"experiment": "from numpy import *", "expression": "tanh(x @ W.T)"},
    "import_in_experiment": {"experiment": "import numpy as n", "expression": "n.tanh(x @ W.T)"},
    "real_eigenvalues": {"expression": "np.tanh(x @ W.T) * np.linalg.eigvals(np.eye(1))"},
}
INCONCLUSIVE = {
    "newshape": {"expression": "np.tanh(x @ np.reshape(W, newshape=W.shape).T)"},
    "generator": {"expression": "np.tanh(x @ W.T) + np.sum(0 for _ in x)"},
    "scalar": {"expression": "np.tanh(x @ W.T) * float(np.ones(1))"},
    "package": {"preamble": "from absent import squash", "expression": SQUASH},
    "captured": {"added": "%%capture\n!pip install a\nfrom absent import *", "expression": SQUASH},
    "data_file": {"added": "K = np.load('k.npy')\nJ = K", "expression": "np.tanh(x @ W.T) * J"},
    "deleted_helper": {"expression": SQUASH, "outputs": [SAVED_PASS]},
    "locked_redefinition": {"setup": "import cmath as np", "expression": "np.rect(x, W)"},
    "other_answer": {"added": REFERENCE_ANSWERS["layer"], "expression": "x @ W.T"},
}
WRONG = {
    "undefined_name": {"expression": SQUASH},
    "misspelled": {"expression": "np.tahn(x @ W.T)"},
    "many_elements": {"expression": "np.tanh(float(x @ W.T))"},
    "unused_package": {"preamble": "import absent", "expression": "x @ W.T"},
    "repeated_import": {"setup": "import math, numpy as np", "expression": "np.sin(x @ W.T)"},
    "own_error": {"added": "K = 1 / 0", "expression": "np.tanh(x @ W.T) * K"},
    "later_result": {"expression": "curve"},
}


@pytest.fixture(scope="module")
def graded(pristine_toy, tmp_path_factory):
    toy = pristine_toy.copy(tmp_path_factory.mktemp("parity") / "class")
    for student, arguments in (PASSING | INCONCLUSIVE | WRONG).items():
        toy.submit(student, make_notebook(toy, **arguments))
    output = toy.run_cli("grade")
    return toy, toy.read_scores(), output


@pytest.mark.parametrize("student", PASSING | INCONCLUSIVE | WRONG)
def test_scores(graded, student):
    toy, scores, output = graded
    expected = FULL_SCORES if student in PASSING else ZERO_LAYER_SCORES
    expected = PENDING_LAYER_SCORES if student in INCONCLUSIVE else expected
    result = toy.load_result(student)
    assert scores[student] == expected, (result.items[0].verdict, result.cell_errors)
    is_listed = f"\n{student}, toy: `layer` needs manual grading." in output
    assert is_listed == (student in INCONCLUSIVE)


def test_an_inconclusive_score_is_withheld_until_it_is_graded_manually(toy):
    def export_score():
        toy.run_cli("export", "toy", "--output", "grades.csv", status=None)
        with (toy.root / "grades.csv").open(encoding="utf-8-sig") as file:
            [row] = csv.DictReader(file)
        (toy.root / "grades.csv").unlink()
        return row["total"]

    toy.submit("sample", make_notebook(toy, **INCONCLUSIVE["other_answer"]))
    assert toy.run_cli("grade").count("sample, toy: ") == 2
    toy.set_manual_score("sample", "why", 3)
    assert export_score() == ""
    toy.set_manual_score("sample", "layer", 2)
    assert toy.run_cli("grade", "--force").count("sample, toy: ") == 0
    assert export_score() == "10"


def test_a_cleared_flag_settles_an_ambiguity_until_the_next_submission(toy):
    notebook = make_notebook(toy, "np.tanh(x @ W.T)", added=WRONG_LAYER)
    toy.submit("sample", notebook)
    assert "answered differently" in toy.run_cli("grade")
    with toy.open_gradebook() as gradebook:
        gradebook.find_submission_notebook("toy", "toy", "sample").flagged = False
        gradebook.db.commit()
    assert toy.run_cli("grade", "--force").count("sample, toy: ") == 0
    toy.submit("sample", notebook | {"nbformat_minor": 4})
    assert "answered differently" in toy.run_cli("grade")


def test_files_are_recognized_by_content_and_the_unread_ones_prevent_a_final_zero(toy):
    solved, wrong = toy.make_solved_notebook(), toy.make_solved_notebook(layer=WRONG_LAYER)
    files = {
        "printed": {"toy.ipynb": solved, "toy.ipynb - Colab.pdf": b"%PDF", "a.json": b"{}"},
        "renamed": {"toy.json": solved},
        "versions": {"toy (1).ipynb": wrong, "toy (2).ipynb": solved},
        "damaged": {"toy.ipynb": wrong, "toy (1).ipynb": b"{"},
    }
    for student, contents in files.items():
        for name, content in contents.items():
            toy.submit(student, content, name)
    toy.run_cli("grade")
    passing = dict.fromkeys(["printed", "renamed"], FULL_SCORES)
    pending = dict.fromkeys(["versions", "damaged"], PENDING_LAYER_SCORES)
    assert toy.read_scores() == passing | pending
    assert [toy.load_result(student).review_notes for student in passing] == [[], []]
