"""Lesson 7's reference cells against independent calculations."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader

from autograder.authoring.master import Master


@pytest.fixture(scope="module")
def ref() -> SimpleNamespace:
    return SimpleNamespace(
        **Master(Path(__file__).parents[2] / "source" / "07-forecasting").namespace
    )


def test_window_does_not_depend_on_future_values(ref: SimpleNamespace) -> None:
    rng = np.random.default_rng(0)
    hours = np.delete(np.arange(60), [7, 39, 40, 41])
    values = rng.normal(size=(len(hours), 3))

    def build_window_at_hour_40(values: np.ndarray) -> torch.Tensor:
        scaled, _, _ = ref.standardise(ref.fill_forward(ref.hourly_grid(hours, values)), 30)
        return ref.Windows(torch.tensor(scaled), [40], 8, 3)[0][0]

    perturbed = values + (hours > 40)[:, None]
    assert torch.equal(build_window_at_hour_40(values), build_window_at_hour_40(perturbed))


def test_training_targets_precede_the_first_validation_origin(ref: SimpleNamespace) -> None:
    observed = np.ones(50, dtype=bool)
    assert ref.usable_origins(observed, 0, 30, 8, 3)[-1] + 3 == 29
    assert ref.usable_origins(observed, 30, 50, 8, 3)[0] == 30


def test_gradient_is_zero_at_the_ridge_solution(ref: SimpleNamespace) -> None:
    rng = np.random.default_rng(1)
    X, y = rng.normal(2, size=(12, 4)), rng.normal(3, size=12)
    w, b = (torch.tensor(value, requires_grad=True) for value in ref.fit_ridge(X, y, 0.7))
    loss = (torch.tensor(X) @ w + b - torch.tensor(y)).square().sum() + 0.7 * w @ w
    assert all(grad.abs().max() < 1e-10 for grad in torch.autograd.grad(loss, [w, b]))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_fit_outperforms_persistence_and_restores_the_best_weights(
    ref: SimpleNamespace, device: str
) -> None:
    series = torch.sin(torch.arange(100.0, device=device) / 2)[:, None]
    loader = DataLoader(ref.Windows(series, range(5, 95), 6, 3), batch_size=32)
    persistence_mae = float((series[8:98] - series[5:95]).abs().mean())
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        model = ref.Forecaster(nn.GRU(1, 8, batch_first=True), nn.Linear(8, 1)).to(device)
        optimiser = torch.optim.Adam(model.parameters(), lr=0.05)
        errors = ref.fit(
            model,
            lambda: ref.train_epoch(model, loader, optimiser, nn.L1Loss()),
            lambda: ref.evaluate(model, loader),
            max_epochs=20,
            patience=3,
        )
        assert ref.evaluate(model, loader) == pytest.approx(min(errors))
    assert min(errors) < persistence_mae / 3
