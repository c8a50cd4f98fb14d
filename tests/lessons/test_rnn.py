"""Lesson 1's reference cells against PyTorch, and the validation of manually set weights."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch

from autograder.authoring.keys import generate_validated_key
from autograder.authoring.master import Master

N, T, D, H, C = 2, 30, 3, 5, 4


@pytest.fixture(scope="module")
def master() -> Master:
    return Master(Path(__file__).parents[2] / "source" / "01-rnn")


def assert_close(actual: Any, expected: torch.Tensor) -> None:
    np.testing.assert_allclose(actual, expected.detach().numpy(), rtol=0, atol=1e-10)


def test_unroll_matches_torch_rnn_for_both_weight_layouts(master: Master) -> None:
    ref, rng = master.namespace, np.random.default_rng(0)
    with torch.random.fork_rng(devices=[]):
        layer = torch.nn.RNN(D, H, batch_first=True, dtype=torch.float64)
    weights = {name: rng.normal(0, 0.4, p.shape) for name, p in layer.named_parameters()}
    layer.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    xs, h0 = rng.normal(size=(N, T, D)), rng.normal(size=(N, H))
    expected, _ = layer(torch.tensor(xs), torch.tensor(h0)[None])

    split_params = ref["from_torch"](weights)
    concatenated_params = {
        "W": np.hstack([split_params["W_hh"], split_params["W_xh"]]),
        "b_h": split_params["b_h"],
    }
    assert_close(ref["unroll"](ref["rnn_step"], xs, h0, split_params), expected)
    assert_close(ref["unroll"](ref["joined_step"], xs, h0, concatenated_params), expected)


@pytest.mark.parametrize("scale", [1, 5000])
def test_softmax_readout_matches_torch(master: Master, scale: int) -> None:
    ref, rng = master.namespace, np.random.default_rng(0)
    hs, W, b = scale * rng.normal(size=(N, T, H)), rng.normal(size=(C, H)), rng.normal(size=C)
    expected = torch.nn.functional.linear(*map(torch.tensor, (hs, W, b))).softmax(-1)
    assert_close(ref["readout"](hs, {"W_y": W, "b_y": b}, ref["softmax"]), expected)


def test_parity_and_latch_weights_generalize_to_5000_steps(master: Master) -> None:
    ref = master.namespace
    bits = np.random.default_rng(0).integers(2, size=(N, 5000, 1))
    hs = ref["unroll"](ref["rnn_step"], bits, np.zeros((N, 2)), ref["parity"]())
    assert np.array_equal(ref["readout"](hs, ref["parity"](), np.sign) > 0, bits.cumsum(1) % 2)

    presses = np.zeros((1, 5000, 1))
    presses[0, [0, 2500], 0] = 1, -1
    hs = ref["unroll"](ref["rnn_step"], presses, np.zeros((1, 1)), ref["latch"]())
    assert hs[0, :2500].min() > 0.5 and hs[0, 2500:].max() < -0.5


@pytest.mark.parametrize(
    ("exercise", "return_expression", "expected_message"),
    [
        ("latch", "2, 3, 0", "Return a dict"),
        ("latch", "dict(W_hh=2, W_xh=3, b_h=0)", "expected shape (1, 1)"),
        ("latch", "dict(W_hh=[[2]], W_xh=[[3]])", "must contain `b_h`"),
        ("latch", "dict(W_hh=[[np.inf]], W_xh=[[3]], b_h=[0])", "finite"),
        ("parity", "{}", "must contain `W_hh`"),
        ("parity", "dict(W_hh=np.eye(9))", "H = 9 hidden units"),
    ],
)
def test_invalid_weights_score_zero_with_a_fault_message(
    master: Master, exercise: str, return_expression: str, expected_message: str
) -> None:
    source = f"def {exercise}(): return {return_expression}"
    verdict = master.evaluate_answer(generate_validated_key(master, exercise, 0), source)
    assert not verdict.credit and expected_message in verdict.error
