"""Lesson 3's reference cells against torch.nn and autograd."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import torch
from torch.func import functional_call

from autograder.authoring.master import Master

N, T, D, H = 2, 9, 3, 4


@pytest.fixture(scope="module")
def ref() -> Any:
    lesson_directory = Path(__file__).parents[2] / "source" / "03-gradient-flow"
    return SimpleNamespace(**Master(lesson_directory).namespace)


def assert_close(actual: Any, expected: Any) -> None:
    np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-14)


def test_gradient_norms_match_autograd_through_torch_rnn_cell(ref: Any) -> None:
    rng = np.random.default_rng(0)
    W_hh, dh = rng.normal(size=(H, H)), rng.normal(size=(N, H))
    weights = {"weight_hh": torch.tensor(W_hh), "weight_ih": torch.tensor(rng.normal(size=(H, D)))}
    cell = torch.nn.RNNCell(D, H, bias=False, device="meta")
    hs = [torch.tensor(rng.normal(size=(N, H)), requires_grad=True)]
    for x in torch.tensor(rng.normal(size=(T, N, D))):
        hs.append(functional_call(cell, weights, (x, hs[-1])))
    grads_by_distance = torch.autograd.grad(hs[-1], hs[::-1], torch.tensor(dh))

    jacobians = np.stack([ref.step_jacobian(h.detach().numpy(), W_hh) for h in hs[1:]], axis=1)
    assert_close(ref.gradient_norms(jacobians, dh), torch.stack(grads_by_distance, 1).norm(dim=2))


@pytest.mark.parametrize("max_norm", [0.5, 100.0])
def test_clip_gradients_matches_torch_clip_grad_norm(ref: Any, max_norm: float) -> None:
    rng = np.random.default_rng(0)
    grads = {"W": rng.normal(size=(H, D)), "b": rng.normal(size=H)}
    params = {name: torch.tensor(grad, requires_grad=True) for name, grad in grads.items()}
    for name, param in params.items():
        param.grad = torch.tensor(grads[name])
    clipped, norm = ref.clip_gradients(grads, max_norm)
    # torch divides by `norm + 1e-6`; scaling `max_norm` cancels that term.
    torch_max_norm = max_norm * (1 + 1e-6 / norm)
    assert_close(norm, torch.nn.utils.clip_grad_norm_(params.values(), torch_max_norm))
    for name, param in params.items():
        assert_close(clipped[name], param.grad)


def test_orthogonal_matches_torch_init_for_the_same_seed(ref: Any) -> None:
    A = torch.empty(H, H, dtype=torch.float64).normal_(generator=torch.Generator().manual_seed(0))
    expected = torch.nn.init.orthogonal_(torch.empty_like(A), 1.5, torch.Generator().manual_seed(0))
    assert_close(ref.orthogonal(A.numpy(), 1.5), expected)


def test_orthogonal_gain_equals_spectral_radius_spectral_norm_and_step_factor(ref: Any) -> None:
    rng = np.random.default_rng(0)
    W = ref.orthogonal(rng.normal(size=(H, H)), 0.7)
    norms = ref.gradient_norms(np.tile(W, (N, T, 1, 1)), rng.normal(size=(N, H)))
    assert_close([*ref.matrix_sizes(W), *ref.step_factor(norms)], 0.7)


def test_amplifier_increases_gradient_norm_with_spectral_radius_below_one(ref: Any) -> None:
    W = ref.amplifier(0.8, 10.0)
    assert_close(np.linalg.norm(W.T @ [1, 0]), 10)
    assert_close(ref.matrix_sizes(W), [0.8, torch.linalg.matrix_norm(torch.tensor(W), 2).item()])
