import math

import numpy as np
import pytest
import torch

from autograder.exercise import Fault, Forbid, finite_differences
from support.tiny_exercise import compute_totals, score_answer


def call_built_in_layer(xs):
    return torch.nn.GRU(1, 1)(torch.ones(1, 1))


def call_autograd_and_catch_the_fault(xs):
    try:
        torch.tensor(xs, requires_grad=True).sum().backward()
    except Exception:
        return compute_totals(xs)


def call_finite_differences(xs):
    finite_differences(lambda: np.tanh(xs).sum(), xs)
    return compute_totals(xs)


@pytest.mark.parametrize(
    "answer, expected_text",
    [
        (call_built_in_layer, "PyTorch's own recurrent layers"),
        (call_autograd_and_catch_the_fault, "calls autograd"),
        (call_finite_differences, "finite differences"),
    ],
)
def test_forbidden_call_earns_no_credit(answer, expected_text):
    verdict = score_answer(answer)
    assert verdict.credit == 0
    assert expected_text in verdict.error


def test_allowance_is_per_input_element():
    constraint, roots = Forbid(("math.isqrt",), "Too many calls.", allowance=0.5), []
    with pytest.raises(Fault, match="Too many calls."), constraint.enforce(input_size=4):
        for square in (1, 4, 9):
            roots.append(math.isqrt(square))
    assert roots == [1, 2]
    assert math.isqrt(9) == 3


def test_a_function_that_is_imported_inside_the_block_is_unlimited_after_it():
    with Forbid(("math.isqrt",), "Too many calls.").enforce(input_size=1):
        from math import isqrt
    assert isqrt(9) == 3


def test_importing_a_library_inside_an_answer_does_not_count_its_calls(tmp_path, monkeypatch):
    (tmp_path / "sample_library.py").write_text("from numpy import exp")
    monkeypatch.syspath_prepend(tmp_path)

    def call_library(xs):
        import sample_library

        for _ in range(xs.size + 1):
            sample_library.exp(0)
        return compute_totals(xs)

    assert score_answer(call_library).credit == 1
