"""Lesson 5's reference cells against torch.nn and autograd."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from autograder.authoring.keys import generate_validated_key
from autograder.authoring.master import Master

N, T, D, H = 2, 6, 3, 4


@pytest.fixture(scope="module")
def master():
    return Master(Path(__file__).parents[2] / "source" / "05-lstm")


@pytest.fixture
def ref(master):
    return SimpleNamespace(**master.namespace)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def layer(rng):
    layer = torch.nn.LSTM(D, H, batch_first=True, device="meta")
    weights = {name: torch.tensor(rng.normal(size=p.shape)) for name, p in layer.named_parameters()}
    layer.load_state_dict(weights, assign=True)
    return layer


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, torch.as_tensor(expected).detach(), rtol=0, atol=1e-10)


def get_weight_arrays(layer):
    return {name: value.numpy() for name, value in layer.state_dict().items()}


def test_states_and_gradients_match_torch_lstm(ref, rng, layer):
    xs, dhs = rng.normal(size=(N, T, D)), rng.normal(size=(N, T, H))
    h0, c0, dc_last = rng.normal(size=(3, N, H))
    params = ref.lstm_from_torch(get_weight_arrays(layer))
    hs, c_last, caches = ref.lstm_forward(ref.lstm_step, xs, h0, c0, params)
    *input_grads, grads = ref.lstm_backward(ref.lstm_step_backward, dhs, dc_last, caches, params)

    leaves = [torch.tensor(array, requires_grad=True) for array in (xs, h0, c0)]
    expected_hs, (_, expected_c) = layer(leaves[0], (leaves[1][None], leaves[2][None]))
    torch.autograd.backward(
        [expected_hs, expected_c[0]], [torch.tensor(dhs), torch.tensor(dc_last)]
    )
    assert_close(hs, expected_hs)
    assert_close(c_last, expected_c[0])
    for gradient, leaf in zip(input_grads, leaves, strict=True):
        assert_close(gradient, leaf.grad)
    dW, db = (np.concatenate([grads[f"{kind}_{k}"] for k in "ifco"]) for kind in "Wb")
    assert_close(dW, torch.hstack([layer.weight_hh_l0.grad, layer.weight_ih_l0.grad]))
    assert_close(db, layer.bias_ih_l0.grad)


def test_repaired_step_matches_torch_lstm(ref, rng, layer):
    x, (h, c) = rng.normal(size=(N, D)), rng.normal(size=(2, N, H))
    weights = get_weight_arrays(layer)
    W = np.hstack([weights["weight_hh_l0"], weights["weight_ih_l0"]])
    actual = ref.repaired_step(x, h, c, W, weights["bias_ih_l0"] + weights["bias_hh_l0"])
    _, expected = layer(torch.tensor(x[:, None]), (torch.tensor(h[None]), torch.tensor(c[None])))
    assert_close(actual, torch.cat(expected))


@pytest.mark.parametrize("seed", range(5))
def test_unrepaired_equations_score_zero(master, seed):
    [unrepaired] = [mistake for mistake in master.wrong_answers if mistake.name == "unrepaired"]
    verdict = master.evaluate_answer(
        generate_validated_key(master, "repaired_step", seed), unrepaired.source
    )
    assert not verdict.error
    assert verdict.credit == 0


def test_forget_bias_halves_the_cell_state_after_one_half_life(ref):
    half_lives = np.array([0.5, 1, 7, 1000])
    gates = torch.tensor(ref.forget_bias(half_lives)).sigmoid()
    assert_close(0.5, gates ** torch.tensor(half_lives))


@pytest.mark.parametrize("layer_count", [1, 2, 3])
def test_parameter_counts_match_array_sizes(ref, layer, layer_count):
    model = [torch.nn.LSTM(D, H, layer_count, device="meta"), torch.nn.Linear(H, 5, device="meta")]
    params = ref.lstm_from_torch(get_weight_arrays(layer))
    layer_parameter_count = sum(array.size for array in params.values())
    model_parameter_count = sum(p.numel() for module in model for p in module.parameters())
    actual = ref.lstm_parameter_count(D, H, layer_count, 5)
    assert actual == (layer_parameter_count, model_parameter_count)
