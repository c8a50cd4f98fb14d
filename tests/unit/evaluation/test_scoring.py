from dataclasses import replace

import numpy as np
import pytest
import torch

from autograder.evaluation.formatting import format_heading, format_text
from autograder.evaluation.invocation import call_answer
from autograder.evaluation.key_generation import generate_exercise_key
from autograder.evaluation.scoring import score_hidden_cases
from autograder.evaluation.verdict import OutputVerdict, Verdict
from autograder.exercise import Case, Exercise, Fault
from support.tiny_exercise import EXERCISE, compute_totals, score_answer, transform_running


@pytest.mark.parametrize(
    "answer",
    [
        compute_totals,
        lambda xs: [output.tolist() for output in compute_totals(xs)],
        transform_running(lambda a: torch.tensor(a, requires_grad=True)),
        transform_running(lambda a: a * (1 + 1e-12)),
    ],
    ids=["arrays", "lists", "tensor", "rounding error"],
)
def test_correct_answer_earns_full_credit(answer):
    verdict = score_answer(answer)
    assert verdict.credit == 1
    assert format_heading(verdict) == "✓ totals: correct"


def test_stub_is_unanswered():
    def raise_not_implemented(xs):
        raise NotImplementedError()

    assert score_answer(raise_not_implemented) == Verdict("totals", answered=False)


def test_required_output_earns_nothing_but_must_be_correct():
    exercise = replace(EXERCISE, required=("running",))
    assert score_answer(lambda xs: (xs.cumsum(axis=1), 0), exercise=exercise).credit == 0
    verdict = score_answer(transform_running(np.negative), exercise=exercise)
    assert verdict.credit == 0
    assert "only once this is correct: `running`" in format_text(verdict)


def test_scalars_may_be_returned_as_one_array_or_as_integers():
    exercise = Exercise("bounds", lambda _: [Case("small", n=3)], "low, high")
    options = {"exercise": exercise, "reference": lambda n: (-1.0 * n, np.inf)}
    assert score_answer(lambda n: np.array([-n, np.inf]), **options).passed
    assert score_answer(lambda n: (-n, n), **options).outputs == [
        OutputVerdict("low"),
        OutputVerdict("high", correct=False, note="got 3, expected inf"),
    ]


def test_observer_accepts_any_answer_with_the_expected_properties():
    def observe(outputs, size):
        if outputs["Q"].shape != (size, size):
            raise Fault("Q must be square.")
        return {"Q Qᵀ": outputs["Q"] @ outputs["Q"].T}

    exercise = Exercise("orthogonal", lambda _: [Case("small", size=3)], "Q", observe=observe)
    options = {"exercise": exercise, "reference": np.eye}
    assert score_answer(lambda size: -np.eye(size)[::-1], **options).passed
    assert score_answer(lambda size: np.ones((size, size)), **options).credit == 0
    assert score_answer(lambda size: np.ones(size), **options).error == "Q must be square."


def test_hidden_cases_revoke_credit_without_revealing_values():
    public = score_answer(compute_totals)
    key = generate_exercise_key(EXERCISE, compute_totals, {}, seed=1)
    results = call_answer(EXERCISE, transform_running(np.negative), key.inputs)
    verdict = score_hidden_cases(public, key, results)
    assert verdict.outputs == [
        OutputVerdict("running", False, "correct on the public cases, but not on the hidden ones"),
        OutputVerdict("summed"),
    ]
    assert (verdict.diff, verdict.failing_case) == (None, None)
    assert (public.credit, verdict.credit) == (1, 0.5)
