"""Lesson 11's reference cells, compared with PyTorch and with exhaustive search."""

import itertools
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
import torch
import torch.nn.functional as F

from autograder.authoring.master import Master

V, D, H = 5, 3, 6
TOLERANCES: dict[str, Any] = {"rtol": 0, "atol": 1e-10}


@pytest.fixture(scope="module")
def ref() -> Any:
    return SimpleNamespace(**Master(Path(__file__).parents[2] / "source/11-seq2seq").namespace)


@pytest.fixture
def decoder(ref: Any, seeded: None) -> Any:
    return ref.Decoder(V, D, H).double().requires_grad_(False)


@pytest.fixture
def step(decoder: Any) -> Any:
    def decode_step(tokens: torch.Tensor, h: torch.Tensor) -> Any:
        logits, h = decoder(tokens[:, None], h, torch.sin)
        return logits[:, 0].log_softmax(1), h

    return decode_step


def test_teacher_batch_shifts_targets_by_one_step(ref: Any) -> None:
    y_in, y_out = ref.teacher_batch([[7, 8], [9]])
    assert y_in.tolist() == [[1, 7, 8], [1, 9, 0]]
    assert y_out.tolist() == [[7, 8, 2], [9, 2, 0]]


def test_encoder_on_padded_batch_matches_nn_gru_on_unpadded_sequence(ref: Any) -> None:
    encoder = ref.Encoder(9, D, H).double()
    memory, summary = encoder(torch.tensor([[4, 1, 0, 0], [2, 8, 3, 0]]), torch.tensor([2, 3]))
    unpadded_hs, final_states = encoder.gru(encoder.embedding(torch.tensor([4, 1])))
    torch.testing.assert_close(memory[0], F.pad(unpadded_hs, (0, 0, 0, 2)), **TOLERANCES)
    torch.testing.assert_close(summary[0], final_states.flatten(), **TOLERANCES)


def test_masked_loss_matches_cross_entropy_with_ignore_index(ref: Any) -> None:
    logits, y_out = torch.randn(2, 3, V).double(), torch.tensor([[3, 4, 2], [4, 2, 0]])
    expected = F.cross_entropy(logits.mT, y_out, ignore_index=0)
    torch.testing.assert_close(ref.masked_loss(logits, y_out), expected, **TOLERANCES)


def test_beam_search_of_width_one_matches_greedy_search(ref: Any, step: Any) -> None:
    h0 = 3 * torch.randn(6, H).double()
    beams = [ref.beam_search(step, h[None], 1, 5)[0][0] for h in h0]
    assert beams == ref.greedy_search(step, h0, 5)


def test_exhaustive_beam_search_matches_teacher_forced_scores(
    ref: Any, decoder: Any, step: Any
) -> None:
    h0, steps, scored_sequences = torch.randn(1, H).double(), 3, []
    for length in range(steps + 1):
        for ids in map(list, itertools.product([0, 1, 3, 4], repeat=length)):
            y_in, y_out = (y[:, :steps] for y in ref.teacher_batch([ids]))
            logits, _ = decoder(y_in, h0, torch.sin)
            log_prob = -F.cross_entropy(logits[0], y_out[0], reduction="sum").item()
            scored_sequences.append((log_prob, ids))
    scored_sequences.sort(reverse=True)
    sequences, scores = ref.beam_search(step, h0, V**steps, steps)
    assert sequences == [ids for _, ids in scored_sequences]
    assert scores == pytest.approx([score for score, _ in scored_sequences], abs=1e-10)


@pytest.mark.parametrize(
    ("a", "b", "expected"), [("kitten", "sitting", 3), ("flaw", "lawn", 2), ("", "abc", 3)]
)
def test_edit_distance_is_symmetric_and_matches_known_values(
    ref: Any, a: str, b: str, expected: int
) -> None:
    assert ref.edit_distance(list(a), list(b)) == ref.edit_distance(list(b), list(a)) == expected


def test_attend_matches_pytorch_attention_in_values_and_gradients(ref: Any) -> None:
    hs, memory = (torch.randn(2, steps, H).double().requires_grad_() for steps in (3, 4))
    mask = torch.arange(4) < torch.tensor([[2], [4]])
    actual, _ = ref.attend(hs, memory, mask)
    expected = F.scaled_dot_product_attention(hs, memory, memory, mask[:, None])
    torch.testing.assert_close(actual, expected, **TOLERANCES)
    gradients = (torch.autograd.grad(v.square().sum(), (hs, memory)) for v in (actual, expected))
    torch.testing.assert_close(*gradients, **TOLERANCES)
