"""Lesson 7's exercises: case generators and call adapters."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault


def validate_float(value: Any, description: str) -> float:
    """Convert `value` to a float; raise a Fault if it is a tensor or not a number."""
    if isinstance(value, Tensor):
        suffix = " attached to the autograd graph" if value.requires_grad else ""
        raise Fault(f"Return {description} as a Python float. You returned a tensor{suffix}.")
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise Fault(f"Return {description} as one number. You returned {value!r:.60}.") from None


def generate_hourly_grid_cases(draw: Draw) -> Cases:
    """`hours` never starts at 0, and one report already contains a NaN."""
    for label, intervals, D in [
        ("gaps of several lengths", [1, 1, 2, 1, 4, 1], 3),
        ("no gaps", [1, 1, 1], 4),
        ("one column", [3, 1, 2], 1),
        ("a single report", [], 2),
    ]:
        hours = np.cumsum([draw.rng.integers(20, 90), *draw.rng.permutation(intervals)]).astype(int)
        values = draw.normal(len(hours), D)
        if D == 3:
            values[2, 1] = np.nan
        yield Case(label, hours=hours, values=values)


def generate_fill_forward_cases(draw: Draw) -> Cases:
    """Each pattern lists the rows of `grid`, with "x" for a NaN."""
    for label, pattern in [
        ("NaN in different columns", ["...", "x..", ".x.", "...", "..x", "..."]),
        ("a long gap", ["..", "..", "xx", "xx", "x.", ".."]),
        ("NaN in the first and last rows", ["x.x", "x..", "...", "...", ".xx"]),
        ("an all-NaN column", [".x", "xx", ".x"]),
    ]:
        missing = np.array([[symbol == "x" for symbol in row] for row in pattern])
        missing = draw.rng.permutation(missing, axis=1)
        yield Case(label, grid=np.where(missing, np.nan, draw.normal(*missing.shape)))
    yield Case("a zero before a NaN", grid=np.array([[draw.rng.normal()], [0.0], [np.nan]]))


def generate_standardise_cases(draw: Draw) -> Cases:
    """A linear trend exposes statistics that use more than the first `n_train` rows."""
    for label, S, D in [
        ("a series with a trend", 9, 3),
        ("as many rows as columns", 5, 5),
        ("a constant column", 8, 2),
    ]:
        series = draw.normal(S, D, scale=3) + 2 * np.arange(S)[:, None] + draw.normal(D, scale=20)
        n_train = S - int(draw.rng.integers(2, 4)) + (S == D)
        if label == "a constant column":
            series[:n_train, 1] = 10
            series[:, 0] = series[:, 0] / 100
        yield Case(label, series=series, n_train=n_train)


def generate_usable_origins_cases(draw: Draw) -> Cases:
    """Periods across the series with two unobserved targets each, then one with no origin."""
    offset = int(draw.rng.integers(1, 6)) if draw.hidden else 0
    for label, start, stop, T, K in [
        ("the first period", 0, 17 + offset, 4, 2),
        ("a middle period", 9 + offset, 24 + offset, 5, 3),
        ("the last period", 18, 30 + offset, 2, 4),
        ("a period that starts inside the first window", 2, 19 + offset, 6, 1),
    ]:
        observed = np.ones(30 + offset, dtype=bool)
        # The first and last targets stay observed, so an off-by-one bound always fails.
        interior_rows = np.arange(max(start, T) + K + 1, stop - 1)
        observed[draw.rng.choice(interior_rows, 2, replace=False)] = False
        yield Case(label, observed=observed, start=start, stop=stop, T=T, K=K)
    yield Case(
        "a period too short for any origin",
        observed=np.ones(12, dtype=bool),
        start=6,
        stop=8,
        T=3,
        K=4,
    )


def generate_windows_cases(draw: Draw) -> Cases:
    """`origins` is a random subset of the rows, so an example's index is not its origin."""
    for size in draw.sizes("NTDK"):
        origins = size.T + np.sort(draw.rng.choice(size.N + 4, size.N, replace=False))
        series = draw.normal(size.T + size.N + size.K + 6, size.D)
        yield Case(size, series=series, origins=origins.tolist(), T=size.T, K=size.K)


def call_windows(answer: Answer, series: Array, origins: list[int], T: int, K: int) -> Any:
    """Read every example of the dataset, after validating its length and shapes."""
    dataset = answer(torch.from_numpy(series), origins, T, K)
    if len(dataset) != len(origins):
        raise Fault(
            f"Your dataset has length {len(dataset)}, but there are {len(origins)} origins. "
            "Each origin is one example."
        )
    examples = [dataset[i] for i in range(len(origins))]
    for example in examples:
        if not isinstance(example, tuple | list) or len(example) != 2:
            raise Fault("`__getitem__` must return a pair: the window, then the target.")
        shapes = [tuple(np.shape(item)) for item in example]
        expected_shapes = [(T, series.shape[1]), (1,)]
        if shapes != expected_shapes:
            raise Fault(
                f"Your window and target have shapes {shapes[0]} and {shapes[1]}. "
                f"Expected (T, D) = {expected_shapes[0]} and (1,)."
            )
    return [xs for xs, _ in examples], [y for _, y in examples]


def generate_fit_ridge_cases(draw: Draw) -> Cases:
    """`X` and `y` have nonzero means, so an omitted or penalised bias fails."""
    for label, N, F in [
        ("more examples than features", 9, 3),
        ("as many examples as features", 4, 4),
        ("more features than examples", 3, 5),
    ]:
        X, y = draw.normal(N, F) + draw.normal(F, scale=2), draw.normal(N) + 3
        yield Case(label, X=X, y=y, penalty=draw.rng.uniform(1.5, 4))


def generate_forecaster_cases(draw: Draw) -> Cases:
    """GRU and LSTM, each with one and with two layers."""
    architectures = [("GRU", 2), ("LSTM", 1), ("LSTM", 2), ("GRU", 1)]
    for size, (cell, L) in zip(draw.sizes("NTDH"), architectures, strict=True):
        modules = build_forecaster_layers(cell, L, size.D, size.H)
        weights = {name: draw.normal(*p.shape, scale=0.6) for name, p in modules.named_parameters()}
        yield Case(size, xs=draw.normal(size.N, size.T, size.D), cell=cell, L=L, W=weights)


def build_forecaster_layers(cell: str, L: int, D: int, H: int) -> nn.ModuleDict:
    """The `rnn` and `head` arguments of `Forecaster`; `cell` is "GRU" or "LSTM"."""
    rnn = getattr(nn, cell)(D, H, L, batch_first=True)
    return nn.ModuleDict({"rnn": rnn, "head": nn.Linear(H, 1)})


def call_forecaster(answer: Answer, xs: Array, cell: str, L: int, W: dict[str, Array]) -> Any:
    """Also require that both layers are registered and that every parameter gets a gradient."""
    layers = build_forecaster_layers(cell, L, xs.shape[2], W["head.weight"].shape[1])
    layers.load_state_dict({name: torch.tensor(value) for name, value in W.items()})
    model = answer(layers["rnn"], layers["head"])
    y_hat = model(torch.from_numpy(xs))
    if set(model.parameters()) != set(layers.parameters()):
        raise Fault("`model.parameters()` must be exactly the parameters of `rnn` and `head`.")
    if isinstance(y_hat, Tensor):
        if y_hat.requires_grad:
            y_hat.sum().backward()
        if any(p.grad is None for p in layers.parameters()):
            raise Fault("Some parameters of `rnn` or `head` get no gradient from `y_hat`.")
    return y_hat


class ToyModel(nn.Module):
    """Its output depends on `training`, as with dropout, but is deterministic."""

    def __init__(self, w: Array) -> None:
        super().__init__()
        self.w = nn.Parameter(torch.tensor(w))
        self.ran_with_grad = False

    def forward(self, xs: Tensor) -> Tensor:
        self.ran_with_grad |= torch.is_grad_enabled()
        return torch.tanh(xs.mean(dim=1)) @ self.w * (1.5 if self.training else 1.0)


def make_regression_inputs(draw: Draw, example_count: int, batch_size: int) -> dict[str, Any]:
    """The arguments of `make_loader`, and the weights `w` of a `ToyModel`."""
    xs, y = draw.normal(example_count, 2, 3), draw.normal(example_count, 1)
    return {"xs": xs, "y": y, "batch_size": batch_size, "w": draw.normal(3, 1)}


def make_loader(xs: Array, y: Array, batch_size: int) -> DataLoader:
    """Unshuffled, so that the order of the updates is deterministic."""
    return DataLoader(TensorDataset(torch.from_numpy(xs), torch.from_numpy(y)), batch_size)


def generate_evaluate_cases(draw: Draw) -> Cases:
    """Both initial modes, and unequal batch sizes, where a mean of batch means is wrong."""
    yield Case("a short last batch", **make_regression_inputs(draw, 11, 4), training=True)
    yield Case(
        "a model already in evaluation mode", **make_regression_inputs(draw, 6, 3), training=False
    )
    yield Case("a last batch of one", **make_regression_inputs(draw, 6, 5), training=True)


def call_evaluate(answer: Answer, w: Array, training: bool, **data: Any) -> float:
    """Also require that gradient tracking is disabled and that the model's mode is restored."""
    model = ToyModel(w).train(training)
    mae = validate_float(answer(model, make_loader(**data)), "the MAE")
    if model.ran_with_grad:
        raise Fault("Your function called `model` with gradient tracking enabled.")
    if model.training != training:
        mode = "training" if training else "evaluation"
        raise Fault(f"`model` was in {mode} mode, and your function did not restore that mode.")
    return mae


def generate_train_epoch_cases(draw: Draw) -> Cases:
    """Both initial modes and unequal batch sizes; `power` selects MSE (2) or L1 (1) loss."""
    yield Case("a short last batch", **make_regression_inputs(draw, 11, 4), training=True, power=2)
    yield Case(
        "a model in evaluation mode", **make_regression_inputs(draw, 6, 3), training=False, power=2
    )
    yield Case("L1 loss", **make_regression_inputs(draw, 7, 5), training=True, power=1)


def call_train_epoch(answer: Answer, w: Array, training: bool, power: int, **data: Any) -> Any:
    """Return the loss and final weights; momentum makes a hand-written SGD update differ."""
    model = ToyModel(w).train(training)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.5)
    loss_fn = nn.MSELoss() if power == 2 else nn.L1Loss()
    loss = answer(model, make_loader(**data), optimiser, loss_fn)
    return validate_float(loss, "the mean loss"), model.w


def generate_fit_cases(draw: Draw) -> Cases:
    """Scripted validation curves: `ranks` gives the rank of each epoch's error, 0 the lowest."""
    for label, ranks, max_epochs, patience in [
        ("an improvement resets the patience counter", [8, 5, 6, 3, 7, 4, 2, 1, 0], 9, 2),
        ("max_epochs is reached after the best epoch", [5, 4, 2, 3, 6, 1, 0], 5, 3),
        ("the first epoch is the best", [2, 6, 5, 4, 3, 1, 0], 7, 3),
        ("a tie is not an improvement", [5, 3, 3, 4, 2, 1], 6, 2),
        ("every epoch improves", [5, 4, 3, 2, 1], 4, 1),
    ]:
        sorted_errors = draw.rng.uniform(0.2, 0.9, 9).cumsum() * (1000 if patience == 3 else 1)
        weights = draw.normal(len(ranks), 3, 1)
        yield Case(
            label,
            errors=sorted_errors[ranks],
            weights=weights,
            max_epochs=max_epochs,
            patience=patience,
        )


def call_fit(answer: Answer, errors: Array, weights: Array, max_epochs: int, patience: int) -> Any:
    """Each epoch copies the next entry of `weights` into the model in place, as optimisers do."""
    model, epoch_count = ToyModel(np.zeros_like(weights[0])), 0

    def run_epoch() -> float:
        nonlocal epoch_count
        if epoch_count == max_epochs:
            raise Fault(f"Your loop runs more than `max_epochs` = {max_epochs} epochs.")
        with torch.no_grad():
            model.w.copy_(torch.tensor(weights[epoch_count]))
        epoch_count += 1
        return 1 / epoch_count

    def get_validation_error() -> float:
        if not epoch_count:
            raise Fault("Your loop calls `validate` before the first call of `run_epoch`.")
        return float(errors[epoch_count - 1])

    return answer(model, run_epoch, get_validation_error, max_epochs, patience), model.w


EXERCISES = [
    Exercise("hourly_grid", generate_hourly_grid_cases, "grid"),
    Exercise("fill_forward", generate_fill_forward_cases, "filled"),
    Exercise("standardise", generate_standardise_cases, "scaled, mean, std"),
    Exercise("usable_origins", generate_usable_origins_cases, "origins"),
    Exercise(
        "windows", generate_windows_cases, "xs, y", call_windows, axes={"xs": "N T D", "y": "N C"}
    ),
    Exercise("fit_ridge", generate_fit_ridge_cases, "w, b"),
    Exercise(
        "forecaster", generate_forecaster_cases, "y_hat", call_forecaster, axes={"y_hat": "N C"}
    ),
    Exercise("evaluate", generate_evaluate_cases, "mae", call_evaluate),
    Exercise("train_epoch", generate_train_epoch_cases, "loss, weights", call_train_epoch),
    Exercise("fit", generate_fit_cases, "errors, weights", call_fit),
]
