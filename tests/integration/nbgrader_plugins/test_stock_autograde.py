"""`nbgrader autograde` with a configuration that loads none of the plugins."""

import json

from autograder.notebook.lesson import Role, filter_by_role, parse_lesson
from support.classes import FULL_SCORES
from support.commands import run_program
from support.notebooks import find_cell
from support.submission_case import ZERO_LAYER_SCORES
from support.submissions import WRONG_LAYER


def test_stock_nbgrader_grades_on_the_public_cases(toy):
    (toy.root / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'class'")
    warning_layer = "def layer(x, W):\n    np.log(np.zeros(1))\n    return np.tanh(x @ W.T)"
    toy.submit("correct", toy.make_solved_notebook(layer=warning_layer))
    toy.submit("wrong", toy.make_solved_notebook(layer=WRONG_LAYER))
    run_program("nbgrader", "autograde", "toy", cwd=toy.root)
    assert toy.read_scores() == {"correct": FULL_SCORES, "wrong": ZERO_LAYER_SCORES}
    autograded = json.loads((toy.root / "autograded/wrong/toy/toy.ipynb").read_bytes())
    assert find_cell(autograded, "layer")["outputs"][-1]["traceback"] == ["layer: not correct yet"]
    experiments = filter_by_role(parse_lesson(autograded), Role.EXPERIMENT)
    assert [cell.raw["outputs"] for cell in experiments] == [[], []]
