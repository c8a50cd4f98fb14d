"""Lesson 6's reference cells against PyTorch's built-in layers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
from torch import Tensor, nn

from autograder.authoring.master import Master
from autograder.evaluation.environment import use_standard_numerics

MASTER = Master(Path(__file__).parents[2] / "source" / "06-pytorch")


@pytest.fixture
def ref() -> Iterator[dict[str, Any]]:
    with use_standard_numerics():
        yield MASTER.namespace


def assert_close(actual: Any, expected: Any) -> None:
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-10)


def compute_gradients(output: Tensor, xs: Tensor, module: nn.Module) -> tuple[Tensor, ...]:
    return torch.autograd.grad(output.sin().sum(), [xs, *module.parameters()])


def build_classifier(ref: dict[str, Any]) -> nn.Module:
    lstm = nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True)
    return ref["WordClassifier"](nn.Embedding(9, 3), lstm, nn.Linear(8, 5))


def test_loss_and_grads_matches_the_analytic_gradient(ref: dict[str, Any]) -> None:
    w = np.array([0.3, -1.7])
    loss, grads = ref["loss_and_grads"](lambda params: params["w"].sin().sum(), {"w": w})
    assert_close((loss, grads["w"]), (np.sin(w).sum().item(), np.cos(w)))


@pytest.mark.parametrize("name", ["RNN", "GRU", "LSTM"])
def test_unrolled_cell_matches_torch_layer(ref: dict[str, Any], name: str) -> None:
    layer, cell = getattr(nn, name)(3, 4, batch_first=True), ref[f"My{name}Cell"](3, 4)
    cell.load_state_dict({key.removesuffix("_l0"): v for key, v in layer.state_dict().items()})
    xs, zeros = torch.randn(2, 7, 3, requires_grad=True), torch.zeros(2, 4)
    state: Any = (zeros, zeros) if name == "LSTM" else zeros
    for x in xs.unbind(1):
        state = cell(x, state)
    actual, expected = state[0] if name == "LSTM" else state, layer(xs)[0][:, -1]
    assert_close(actual, expected)
    assert_close(compute_gradients(actual, xs, cell), compute_gradients(expected, xs, layer))


def test_rnn_step_function_passes_gradcheck(ref: dict[str, Any]) -> None:
    inputs = [torch.randn(shape, requires_grad=True) for shape in [(2, 3), (2, 4), (4, 7), (4,)]]
    assert torch.autograd.gradcheck(ref["RNNStep"].apply, inputs)


def test_bi_stack_of_gru_cells_matches_bidirectional_torch_gru(ref: dict[str, Any]) -> None:
    layer = nn.GRU(3, 4, 2, batch_first=True, bidirectional=True)
    cells = [ref["MyGRUCell"](size, 4) for size in (3, 3, 8, 8)]
    nn.utils.vector_to_parameters(
        nn.utils.parameters_to_vector(layer.parameters()), nn.ModuleList(cells).parameters()
    )
    xs, h0 = torch.randn(2, 5, 3), torch.randn(4, 2, 4)
    assert_close(ref["BiStack"](cells[::2], cells[1::2])(xs, h0), layer(xs, h0))


def test_summarise_ignores_padding(ref: dict[str, Any]) -> None:
    hs = torch.randn(2, 5, 3)
    last, mean = ref["summarise"](hs, torch.tensor([2, 5]))
    assert_close(last, torch.stack([hs[0, 1], hs[1, 4]]))
    assert_close(mean, torch.stack([hs[0, :2].mean(0), hs[1].mean(0)]))


def test_batched_classifier_scores_match_unbatched_scores(ref: dict[str, Any]) -> None:
    model: Any = build_classifier(ref)
    words = [[3, 1], [2, 8, 5, 1, 4], [7]]
    for word, scores in zip(words, model(*ref["pad_batch"](words)), strict=True):
        output, _ = model.lstm(model.embedding(torch.tensor(word)))
        assert_close(scores, model.head(torch.cat([output[-1, :4], output[0, 4:]])))


@pytest.mark.cuda
def test_classifier_scores_on_cuda_match_cpu(ref: dict[str, Any]) -> None:
    model, (tokens, lengths) = build_classifier(ref), ref["pad_batch"]([[3, 1], [2, 8, 5]])
    expected = model(tokens, lengths)
    assert_close(model.cuda()(tokens.cuda(), lengths).cpu(), expected)
