"""Lesson 2's reference cells against torch.nn and autograd."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import torch
from torch.func import functional_call

from autograder.authoring.master import Master

N, T, D, H, C = 2, 7, 3, 4, 5
CELL_SHAPES = {"W_hh": (H, H), "W_xh": (H, D), "b_h": (H,)}
READOUT_SHAPES = {"W_y": (C, H), "b_y": (C,)}


@pytest.fixture(scope="module")
def ref() -> Any:
    return SimpleNamespace(**Master(Path(__file__).parents[2] / "source" / "02-bptt").namespace)


def make_random_arrays(shapes: dict[str, Any]) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    return {name: rng.normal(size=shape) for name, shape in shapes.items()}


def make_leaves(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}


def assert_close(actual: Any, expected: Any) -> None:
    np.testing.assert_allclose(actual, expected.detach(), rtol=0, atol=1e-10)


def test_forward_and_backward_passes_match_torch_rnn(ref: Any) -> None:
    arrays = make_random_arrays(CELL_SHAPES | READOUT_SHAPES | {"xs": (N, T, D), "h0": (N, H)})
    targets = np.random.default_rng(1).integers(C, size=(N, T))
    scores, hs, caches = ref.rnn_forward(arrays["xs"], arrays["h0"], arrays)
    loss, dscores = ref.cross_entropy(scores, targets)
    dhs, readout_grads = ref.readout_backward(dscores, hs, arrays)
    dxs, dh0, cell_grads = ref.bptt(
        ref.step_backward, dhs, caches, {name: arrays[name] for name in CELL_SHAPES}
    )

    leaves = make_leaves(arrays)
    weights = {
        "weight_hh_l0": leaves["W_hh"],
        "weight_ih_l0": leaves["W_xh"],
        "bias_ih_l0": leaves["b_h"],
        "bias_hh_l0": torch.zeros(H, dtype=torch.float64),
    }
    layer = torch.nn.RNN(D, H, batch_first=True, device="meta")
    expected_hs, _ = functional_call(layer, weights, (leaves["xs"], leaves["h0"][None]))
    logits = torch.nn.functional.linear(expected_hs, leaves["W_y"], leaves["b_y"])
    expected_loss = torch.nn.functional.cross_entropy(logits.mT, torch.tensor(targets))
    expected_loss.backward()

    assert_close(hs, expected_hs)
    assert_close(loss, expected_loss)
    for name, grad in (cell_grads | readout_grads | {"xs": dxs, "h0": dh0}).items():
        assert_close(grad, leaves[name].grad)


def test_joined_backward_matches_autograd(ref: Any) -> None:
    arrays = make_random_arrays(
        {"W": (H, H + D), "b_h": (H,), "x": (N, D), "h_prev": (N, H), "dh": (N, H)}
    )
    leaves = make_leaves(arrays)
    h = torch.tanh(torch.cat([leaves["h_prev"], leaves["x"]], 1) @ leaves["W"].T + leaves["b_h"])
    h.backward(leaves["dh"])
    dx, dh_prev, grads = ref.joined_backward(
        arrays["dh"], arrays | {"h": h.detach().numpy()}, arrays
    )
    for name, grad in (grads | {"x": dx, "h_prev": dh_prev}).items():
        assert_close(grad, leaves[name].grad)


def test_central_difference_error_on_a_cubic_is_eps_squared(ref: Any) -> None:
    x = make_random_arrays({"x": (2, 3)})["x"]
    estimate = ref.numerical_gradient(lambda x: np.sum(x**3), x, 0.1)
    np.testing.assert_allclose(estimate, 3 * x**2 + 0.1**2, rtol=1e-10)


def test_descend_converges_geometrically_on_a_quadratic(ref: Any) -> None:
    final_params, losses = ref.descend(
        lambda p, _: (p["w"] ** 2 / 2, p), {"w": 1.0}, [None] * 3, 0.25
    )
    assert final_params == {"w": 0.75**3}
    assert losses == [0.75 ** (2 * k) / 2 for k in range(3)]
