"""Lesson 8's reference cells against PyTorch and the mathematical definitions."""

import copy
import math
from collections import Counter, defaultdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from autograder.authoring.master import Master

V, D, H = 7, 3, 5
TOLERANCES: dict[str, Any] = {"rtol": 0, "atol": 1e-10}


@pytest.fixture(scope="module")
def ref() -> Any:
    return SimpleNamespace(
        **Master(Path(__file__).parents[2] / "source/08-language-model").namespace
    )


@pytest.fixture
def model(ref: Any, seeded: None) -> Any:
    return ref.CharModel(V, D, H).double()


def test_uniform_distribution_has_perplexity_equal_to_vocabulary_size(ref: Any) -> None:
    assert ref.scores(np.full(5000, 1 / 8)) == pytest.approx((math.log(8), 3, 8))


def test_ngram_probability_matches_the_worked_example_and_sums_to_one(ref: Any) -> None:
    followers: dict[str, Counter[str]] = defaultdict(Counter)
    for t, char in enumerate("abac"):
        for start in range(t + 1):
            followers["abac"[start:t]][char] += 1
    assert ref.ngram_probability(followers, "b", "a", 3) == pytest.approx(5 / 7)
    for context in ("", "a", "aba", "cc", "cab"):
        total = sum(ref.ngram_probability(followers, context, x, 4) for x in "abcd")
        assert total == pytest.approx(1)


def test_chunk_rows_are_contiguous_across_chunks(ref: Any) -> None:
    xs, ys = ref.make_chunks(torch.arange(24), 2, 3)
    assert torch.cat(list(xs), dim=1).tolist() == [list(range(9)), list(range(9, 18))]
    assert torch.equal(ys, xs + 1)


def test_epoch_loss_at_zero_learning_rate_equals_unchunked_loss(ref: Any, model: Any) -> None:
    xs, ys = ref.make_chunks(torch.randint(V, (50,)), 2, 4)
    logits, _ = model(torch.cat(list(xs), dim=1))
    expected_loss = F.cross_entropy(logits.mT, torch.cat(list(ys), dim=1)).item()
    losses, _ = ref.train_epoch(model, torch.optim.SGD(model.parameters(), lr=0), xs, ys, 1)
    assert np.mean(losses) == pytest.approx(expected_loss, abs=1e-10)


def test_clipped_update_norm_equals_max_norm(ref: Any, model: Any) -> None:
    initial_model = copy.deepcopy(model)
    xs, ys = ref.make_chunks(torch.randint(V, (9,)), 2, 4)
    ref.train_epoch(model, torch.optim.SGD(model.parameters(), lr=1), xs, ys, 0.01)
    initial_weights, final_weights = (
        torch.nn.utils.parameters_to_vector(m.parameters()) for m in (initial_model, model)
    )
    assert (final_weights - initial_weights).norm().item() == pytest.approx(0.01, rel=1e-4)


@pytest.mark.parametrize("T", [1, 4, 100])
def test_text_loss_does_not_depend_on_chunk_length(ref: Any, model: Any, T: int) -> None:
    ids = torch.randint(V, (23,))
    expected_loss = F.cross_entropy(model(ids[None, :-1])[0][0], ids[1:]).item()
    assert ref.text_loss(model, ids, T) == pytest.approx(expected_loss, abs=1e-10)


def test_draw_token_frequencies_match_the_probabilities(ref: Any) -> None:
    u = (torch.arange(1000) + 0.5) / 1000
    _, ids = ref.draw_token(torch.tensor([1.0, 3.0]).log().expand(1000, 2), 0.5, u)
    assert ids.bincount().tolist() == [100, 900]


def test_greedy_generation_matches_a_single_forward_pass(ref: Any, model: Any) -> None:
    prompt = torch.randint(V, (3, 4))
    generated = ref.generate(model, prompt, 6, lambda logits: logits.argmax(1))
    logits, _ = model(torch.cat([prompt, generated], dim=1))
    assert torch.equal(logits[:, 3:-1].argmax(2), generated)


def test_recovered_gates_reconstruct_torch_lstm_outputs(ref: Any, model: Any) -> None:
    es = torch.randn(2, 6, D).double()
    h0, c = torch.randn(2, 2, H).double()
    hs, _ = model.lstm(es, (h0[None], c[None]))
    gates = ref.recover_gates(model.lstm, es, hs, h0)
    for t in range(6):
        i, f, g, o = (gates[name][:, t] for name in "ifgo")
        c = f * c + i * g
        torch.testing.assert_close(o * c.tanh(), hs[:, t], **TOLERANCES)
