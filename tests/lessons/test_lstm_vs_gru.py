"""Lesson 10's reference cells, compared with PyTorch's own layers."""

from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from autograder.authoring.master import Master


@pytest.fixture(scope="module")
def ref() -> SimpleNamespace:
    return SimpleNamespace(
        **Master(Path(__file__).parents[2] / "source" / "10-lstm-vs-gru").namespace
    )


@pytest.mark.parametrize("cell", ["RNN", "GRU", "LSTM"])
@pytest.mark.parametrize("L", [1, 3])
def test_count_parameters_matches_pytorch(ref: SimpleNamespace, cell: str, L: int) -> None:
    with torch.device("meta"):
        expected_count = sum(p.numel() for p in ref.Model(cell, 5, 7, 2, L).parameters())
    assert ref.count_parameters(ref.BLOCKS[cell], 5, 7, 2, L) == expected_count


@pytest.mark.parametrize("cell", ["GRU", "LSTM"])
def test_state_decays_at_the_configured_timescale(ref: SimpleNamespace, cell: str) -> None:
    with torch.random.fork_rng(devices=[]):
        rnn = getattr(torch.nn, cell)(1, 3).double()
    rnn.load_state_dict({name: 0 * value for name, value in rnn.state_dict().items()})
    tau = torch.tensor([2.0, 10.0, 100.0], dtype=torch.float64)
    ref.set_timescales(rnn, tau)
    ones, xs = torch.ones_like(tau)[None], tau.new_zeros(5, 1)
    final_state = rnn(xs, ones)[1] if cell == "GRU" else rnn(xs, (ones, ones))[1][1]
    assert torch.allclose(final_state[0], (1 - 1 / tau) ** 5, rtol=0, atol=1e-10)


def test_saved_bytes_counts_input_and_output_of_tanh_layer(ref: SimpleNamespace) -> None:
    x = torch.ones(6, 4, dtype=torch.float32)
    W = torch.ones(5, 4, dtype=torch.float32, requires_grad=True)
    assert ref.saved_bytes(lambda: torch.tanh(x @ W.T), [W]) == 4 * (6 * 4 + 6 * 5)
