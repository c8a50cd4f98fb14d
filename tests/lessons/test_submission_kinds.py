"""Submissions whose handling depends on the content of the real lessons."""

import itertools
import sys

import pytest

from autograder.authoring.master import Master, find_lesson_directories
from autograder.authoring.solutions import fill_notebook, get_reference_answers
from autograder.evaluation.key import KEY_FILE, LessonKey
from autograder.notebook.code_analysis import analyze_code
from autograder.notebook.lesson import Role, filter_by_role, get_source, make_cell, parse_lesson
from autograder.notebook.reader import parse_cells
from autograder.notebook.reconstruction import CellMatcher, reconstruct_notebook
from autograder.notebook.statements import IMPORTS
from labkit.rules import NO_FINITE_DIFFERENCES
from support.commands import CHECKOUT

MASTERS = {
    d.name: m for d in find_lesson_directories(CHECKOUT / "source") if (m := Master(d)).checks
}
KEYS = {name: LessonKey.read(CHECKOUT / "course" / name / KEY_FILE) for name in MASTERS}

READOUT_BACKWARD = """
def readout_backward(dscores, hs, params):
    hs, W, b = hs.copy(), params["W_y"].copy(), params["b_y"].copy()
    def loss(hs=hs, W=W, b=b):
        return ((hs @ W.T + b) * dscores).sum()
    dhs, dW, db = dscores @ W, np.einsum("ntc,nth->ch", dscores, hs), dscores.sum((0, 1))
    {}
    return dhs, dict(W_y=dW, b_y=db)
"""


def make_solved_notebook(lesson, **answers):
    answers = get_reference_answers(MASTERS[lesson]) | answers
    return fill_notebook(KEYS[lesson].blank_notebook, answers)


def make_matcher(lesson):
    return CellMatcher(parse_lesson(KEYS[lesson].blank_notebook))


def test_a_notebook_matches_only_its_own_lesson():
    matchers = {lesson: make_matcher(lesson) for lesson in MASTERS}
    notebooks = {lesson: make_solved_notebook(lesson) for lesson in MASTERS}
    for assigned, submitted in itertools.product(MASTERS, repeat=2):
        cells = parse_cells(notebooks[submitted], "a.ipynb")
        notebook = reconstruct_notebook(matchers[assigned], cells)
        expected = (True, None) if assigned == submitted else (False, submitted)
        assert (notebook.matches_lesson, notebook.other_lesson) == expected, (assigned, submitted)


def test_another_lesson_is_recognized_without_its_metadata_and_set_up_cell():
    cells = make_solved_notebook("08-language-model")["cells"]
    pasted = [make_cell(get_source(cell), True) for cell in cells if cell["cell_type"] == "code"]
    submitted = parse_cells({"cells": [c for c in pasted if "Checker" not in c["source"]]}, "a")
    assert not reconstruct_notebook(make_matcher("07-forecasting"), submitted).matches_lesson
    assert reconstruct_notebook(make_matcher("08-language-model"), submitted).matches_lesson


@pytest.mark.parametrize("lesson", MASTERS)
def test_an_answer_can_use_every_import_of_the_experiments(lesson):
    cells = parse_lesson(KEYS[lesson].blank_notebook)
    imported = {
        name
        for cell in filter_by_role(cells, Role.EXPERIMENT)
        for name, node in analyze_code(cell.source).definitions.items()
        if isinstance(node, IMPORTS)
    }
    check = filter_by_role(cells, Role.CHECK)[0]
    answer = f"def {check.expression}(): return [{', '.join(imported)}]"
    submitted = parse_cells(make_solved_notebook(lesson, **{check.exercise: answer}), "a.ipynb")
    reconstructed = reconstruct_notebook(make_matcher(lesson), submitted).cells
    above = itertools.takewhile(lambda cell: cell.role is not Role.CHECK, reconstructed)
    executed = (analyze_code(cell.source) for cell in above if cell.is_executed)
    assert imported <= {name for analysis in executed for name in analysis.definitions}


@pytest.mark.parametrize(
    "statement, is_numerical",
    [
        ("dhs = numerical_gradient(lambda v: loss(hs=v), hs, 1e-3)", True),
        ("estimate = numerical_gradient; dW = estimate(lambda v: loss(W=v), W, 1.0)", True),
        ("from autograder.exercise import finite_differences as f; dW = f(loss, W)", True),
        ("db = np.array([loss(b=b + e) - loss() for e in np.eye(len(b))])", True),
        ("pass", False),
        (
            "dhs = (np.kron(np.eye(hs[..., 0].size), W.T) @ dscores.ravel()).reshape(hs.shape)",
            False,
        ),
    ],
    ids=["lesson's helper", "alias", "grader's helper", "inline", "analytic", "full Jacobian"],
)
def test_finite_differences_earn_nothing_for_a_linear_layer(statement, is_numerical):
    key = KEYS["02-bptt"].exercises["readout_backward"]
    verdict = MASTERS["02-bptt"].evaluate_answer(key, READOUT_BACKWARD.format(statement))
    expected = (0, NO_FINITE_DIFFERENCES.why) if is_numerical else (1, None)
    assert (verdict.credit, verdict.error) == expected


@pytest.mark.parametrize(
    "imports, normalizer",
    [
        ("", "np.log(np.exp(s).sum(-1))"),
        ("from scipy.special import logsumexp", "logsumexp(s, -1)"),
        ("estimate = numerical_gradient", "np.logaddexp.reduce(s, -1)"),
    ],
    ids=["numpy", "scipy", "alias"],
)
def test_finite_differences_earn_nothing_for_the_loss(imports, normalizer, monkeypatch):
    master = MASTERS["02-bptt"]
    notebook = type("Notebook", (), {})()
    notebook.__dict__ = master.namespace
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    answer = f"""{imports}
def cross_entropy(scores, targets):
    def loss(s):
        return ({normalizer} - np.take_along_axis(s, targets[..., None], -1)[..., 0]).mean()
    return loss(scores), globals().get("estimate", numerical_gradient)(loss, scores, 1e-5)
"""
    verdict = master.evaluate_answer(KEYS["02-bptt"].exercises["cross_entropy"], answer)
    assert (verdict.credit, verdict.error) == (0, NO_FINITE_DIFFERENCES.why)


CROSS_ENTROPY = """
def cross_entropy(scores, targets):
    from scipy.special import logsumexp
    one_hot = np.eye(scores.shape[-1])[targets]
    def log_softmax(s):
        return s - logsumexp(s, -1, keepdims=True)
    def loss(s):
        return -(one_hot * log_softmax(s)).sum() / targets.size
    steps = 1e-4 * np.eye(scores.size).reshape(-1, *scores.shape)
    return loss(scores), np.reshape({}, scores.shape)
"""


@pytest.mark.parametrize(
    "gradient, is_numerical",
    [
        ("[(loss(scores + step) - loss(scores - step)) / 2e-4 for step in steps]", True),
        ("(np.exp(log_softmax(scores)) - one_hot) / targets.size", False),
    ],
    ids=["inline", "analytic"],
)
def test_finite_differences_of_a_scipy_loss_earn_nothing(gradient, is_numerical):
    key = KEYS["02-bptt"].exercises["cross_entropy"]
    verdict = MASTERS["02-bptt"].evaluate_answer(key, CROSS_ENTROPY.format(gradient))
    expected = (0, NO_FINITE_DIFFERENCES.why) if is_numerical else (1, None)
    assert (verdict.credit, verdict.error) == expected


def test_a_wrong_gradient_that_vanishes_for_equal_logits_keeps_the_credit_of_the_loss():
    key = KEYS["02-bptt"].exercises["cross_entropy"]
    answer = CROSS_ENTROPY.format("-one_hot * log_softmax(scores)")
    verdict = MASTERS["02-bptt"].evaluate_answer(key, answer)
    assert (verdict.credit, verdict.error) == (0.5, None)
