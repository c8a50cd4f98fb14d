"""Lesson 4's reference cells against torch.nn and autograd."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from autograder.authoring.master import Master
from labkit.gates import gradient_by_distance, random_params

N, T, D, H = 2, 6, 3, 4


@pytest.fixture(scope="module")
def ref():
    return SimpleNamespace(**Master(Path(__file__).parents[2] / "source" / "04-gru").namespace)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def params(rng):
    return random_params("rzh", D, H, rng) | {f"b_{k}": rng.normal(size=H) for k in "rzh"}


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected.detach(), rtol=0, atol=1e-10)


def run_torch_gru(weights, xs, h0):
    layer = torch.nn.GRU(D, H, batch_first=True, device="meta")
    tensors = {f"{name}_l0": torch.tensor(value) for name, value in weights.items()}
    layer.load_state_dict(tensors, assign=True)
    return layer(torch.tensor(xs), torch.tensor(h0[None]))[0]


def run_differentiable_step(x, h, params):
    """The lesson's GRU equations on tensors, so that autograd can differentiate them."""

    def apply_linear(k, state):
        return torch.cat([state, x], dim=-1) @ params[f"W_{k}"].T + params[f"b_{k}"]

    r, z = apply_linear("r", h).sigmoid(), apply_linear("z", h).sigmoid()
    return torch.lerp(h, apply_linear("h", r * h).tanh(), z)


def test_torch_gru_step_matches_torch_gru(ref, rng):
    shapes = {"weight_ih": (D,), "weight_hh": (H,), "bias_ih": (), "bias_hh": ()}
    weights = {name: rng.normal(size=(3 * H, *shape)) for name, shape in shapes.items()}
    xs, h0 = rng.normal(size=(N, T, D)), rng.normal(size=(N, H))
    hs, _ = ref.gru_forward(
        lambda *inputs: (ref.torch_gru_step(*inputs), {}), xs, h0, np.ones((N, T)), weights
    )
    assert_close(hs, run_torch_gru(weights, xs, h0))


def test_gru_step_matches_torch_gru_when_candidate_recurrent_matrix_is_diagonal(ref, rng, params):
    params["W_h"][:, :H] *= np.eye(H)
    W, b = (np.concatenate([params[f"{p}_r"], -params[f"{p}_z"], params[f"{p}_h"]]) for p in "Wb")
    weights = {"weight_ih": W[:, H:], "weight_hh": W[:, :H], "bias_ih": b, "bias_hh": 0 * b}
    xs, h0 = rng.normal(size=(N, T, D)), rng.normal(size=(N, H))
    hs, _ = ref.gru_forward(ref.gru_step, xs, h0, np.ones((N, T)), params)
    assert_close(hs, run_torch_gru(weights, xs, h0))


def test_masked_states_and_gradients_match_autograd(ref, rng, params):
    xs, h0, dhs = (rng.normal(size=shape) for shape in [(N, T, D), (N, H), (N, T, H)])
    mask = np.array([[1.0, 0, 1, 1, 0, 0], [0, 1, 1, 1, 1, 1]])
    hs, caches = ref.gru_forward(ref.gru_step, xs, h0, mask, params)
    dxs, dh0, grads = ref.gru_backward(ref.gru_step_backward, dhs, caches, mask, params)

    leaves = {k: torch.tensor(v, requires_grad=True) for k, v in dict(params, xs=xs, h0=h0).items()}
    h, states = leaves["h0"], []
    for t in range(T):
        h_next = run_differentiable_step(leaves["xs"][:, t], h, leaves)
        h = torch.where(torch.tensor(mask[:, [t]] > 0), h_next, h)
        states.append(h)
    torch.stack(states, dim=1).backward(torch.tensor(dhs))
    assert_close(hs, torch.stack(states, dim=1))
    for name, gradient in dict(grads, xs=dxs, h0=dh0).items():
        assert_close(gradient, leaves[name].grad)


def test_memory_shares_reconstruct_the_final_state(ref, rng, params):
    xs, h0 = rng.normal(size=(N, T, D)), rng.normal(size=(N, H))
    hs, caches = ref.gru_forward(ref.gru_step, xs, h0, np.ones((N, T)), params)
    zs, candidates = (np.stack([c[name] for c in caches], axis=1) for name in ("z", "h_tilde"))
    h0_share, shares = ref.memory_shares(zs)
    np.testing.assert_allclose(h0_share * h0 + (shares * candidates).sum(axis=1), hs[:, -1])


def test_gradient_by_distance_matches_autograd_for_a_vanishing_gradient(ref, rng):
    params, xs = random_params("rzh", D, H, rng), rng.normal(size=(80, D))
    norms = gradient_by_distance(lambda x, h: ref.gru_step(x, h, params)[0], xs, np.ones(H))
    h = h0 = torch.zeros(H, dtype=torch.float64, requires_grad=True)
    tensors = {name: torch.tensor(value) for name, value in params.items()}
    for x in torch.tensor(xs):
        h = run_differentiable_step(x, h, tensors)
    h.sum().backward()
    assert norms[-1] < 1e-10
    np.testing.assert_allclose(norms[-1], h0.grad.norm(), rtol=1e-5)


def test_parameter_counts_match_array_sizes(ref, params):
    torch_count = sum(p.numel() for p in torch.nn.GRU(D, H, device="meta").parameters())
    assert ref.gru_parameter_count(D, H) == (sum(p.size for p in params.values()), torch_count)
