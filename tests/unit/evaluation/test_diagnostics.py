"""The credit and the diagnosis that a wrong answer gets."""

import numpy as np
import pytest
import torch

from autograder.evaluation.formatting import format_text
from autograder.evaluation.verdict import MatchedMistake
from support.tiny_exercise import perturb_running, score_answer, transform_running


@pytest.mark.parametrize(
    "answer, credit, expected_text",
    [
        (transform_running(lambda a: -a), 0.5, "running: the expected values with the wrong sign"),
        (transform_running(lambda a: a / 4), 0.5, "running: 0.25 times the expected values"),
        (transform_running(lambda a: a.T), 0.5, "running: transposed"),
        (transform_running(np.squeeze), 0.5, "First failing case: a batch of one"),
        (transform_running(lambda a: a.astype(np.float32)), 0.5, "dtype float32, expected float64"),
        (transform_running(lambda a: a.astype(int)), 0.5, "dtype int64, expected float64"),
        (transform_running(lambda a: a + np.nan), 0.5, "running: contains NaN"),
        (transform_running(lambda a: a * 0), 0.5, "running: all zeros"),
        (transform_running(lambda a: None), 0.5, "running: missing"),
        (transform_running(lambda a: "text"), 0.5, "running: should be numbers"),
        (transform_running(lambda a: torch.empty(a.shape, device="meta")), 0, "the device meta"),
        (perturb_running(lambda a: np.s_[:, 2:]), 0.5, "first wrong at time index 2"),
        (perturb_running(lambda a: np.s_[:, :-2]), 0.5, "correct after time index 1"),
        (perturb_running(lambda a: np.s_[..., a.shape[2] // 2 :]), 0.5, "only in block z"),
        (lambda xs: (xs, xs.sum(axis=0)), 0.5, "Correct for one step but not for several"),
        (lambda xs: (xs.cumsum(axis=1), xs.mean(axis=0)), 0.5, "Correct for a batch of one only"),
        (lambda xs: (np.cumsum(xs, 1, out=xs), 0), 0, "changed its argument `xs` in place"),
        (lambda xs: None, 0, "returned None"),
        (lambda xs: xs, 0, "Return 2 values"),
    ],
)
def test_diagnosis(answer, credit, expected_text):
    verdict = score_answer(answer)
    assert verdict.credit == credit
    assert expected_text in format_text(verdict)


def test_diff_shows_the_first_wrong_value_beside_the_expected_one():
    diff = score_answer(perturb_running(lambda a: np.s_[-1, -1, -1])).diff
    assert np.sum(diff.mismatches) == 1 and diff.mismatches[-1][-1]
    assert float(diff.actual[-1][-1]) - float(diff.expected[-1][-1]) == pytest.approx(1, 0.01)


def reverse_time(xs):
    return xs[:, ::-1].cumsum(axis=1), xs.sum(axis=0)


def compute_batch_mean(xs):
    return xs.cumsum(axis=1), xs.mean(axis=0)


@pytest.mark.parametrize(
    "answer, name",
    [
        (lambda xs: (xs.cumsum(axis=1), xs.sum(axis=0) / len(xs)), "compute_batch_mean"),
        (reverse_time, "reverse_time"),
        (lambda xs: (reverse_time(xs)[0], compute_batch_mean(xs)[1]), None),
        (lambda xs: (xs.cumsum(axis=1), xs.sum(axis=0)), None),
    ],
)
def test_known_mistake_is_named_only_if_every_output_matches(answer, name):
    expected = name and MatchedMistake(name, f"hint: {name}")
    assert score_answer(answer, reverse_time, compute_batch_mean).mistake == expected
