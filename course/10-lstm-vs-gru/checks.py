"""Lesson 10's case generators and call adapters."""

import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault
from labkit.simulated import call_on_gpu


def generate_count_parameters_cases(draw: Draw) -> Cases:
    """Yield one-layer and stacked models, each with distinct D, H and C."""
    for label, k, L in [
        ("an RNN", 1, 1),
        ("a GRU", 3, 1),
        ("two layers", 4, 2),
        ("five layers", 3, 5),
    ]:
        D, H, C = (int(size) for size in draw.rng.choice(np.arange(6, 60), 3, replace=False))
        yield Case(label, k=k, D=D, H=H, C=C, L=L)


def generate_widest_cases(draw: Draw) -> Cases:
    """Yield a quadratic's coefficients, with budgets at and around its value at one width."""
    for label, width, slack in [
        ("a budget just above the count", int(draw.rng.integers(5, 40)), 1),
        ("a budget equal to the count", int(draw.rng.integers(5, 40)), 0),
        ("a budget just below the count", int(draw.rng.integers(200, 400)), -1),
        ("a wide model", int(draw.rng.integers(1400, 2000)), 1),
        ("only a width of one fits", 1, 2),
        ("no width fits", 1, -1),
    ]:
        a, b, c = (int(n) for n in draw.rng.integers(2, 9, 3))
        yield Case(label, a=a, b=b, c=c, budget=int(a * width**2 + b * width + c + slack))
    yield Case("a budget far too small", a=3, b=4, c=5, budget=1)


def call_widest(answer: Answer, a: int, b: int, c: int, budget: int) -> Any:
    """Pass the quadratic a·H² + b·H + c as the `count` function."""
    return answer(lambda H: a * H**2 + b * H + c, budget)


class SaveTensors(torch.autograd.Function):
    """Saves exactly `tensors`. What built-in operations save varies between torch versions."""

    @staticmethod
    def forward(ctx: Any, graph_input: Tensor, *tensors: Tensor) -> Tensor:
        ctx.save_for_backward(*tensors)
        return graph_input.clone()


def generate_saved_bytes_cases(draw: Draw) -> Cases:
    """Yield sets of saved tensors that include duplicates, views and weights."""
    for saved_names in ["x h", "x x h", "h[1] h[2]", "x W b", "x W.T W[1]", "x mask", "x y"]:
        N, D, H = (int(size) for size in draw.rng.choice(np.arange(3, 30), 3, replace=False))
        label = f"autograd saves {', '.join(saved_names.split())}"
        yield Case(label, saved_names=saved_names, N=N, D=D, H=H)
    yield Case("autograd saves two temporary results", saved_names="temporaries", N=N, D=D, H=H)


def save_temporaries(graph_input: Tensor, size: int) -> Tensor:
    """Save two temporaries. If the first is freed, the second reuses its address."""
    buffer = np.ones((2, size), dtype=np.float32)
    first = buffer[0]
    first_ref = weakref.ref(first)
    graph_input = SaveTensors.apply(graph_input, torch.from_numpy(first))
    del first
    result: Tensor = SaveTensors.apply(
        graph_input, torch.from_numpy(buffer[0 if first_ref() is None else 1])
    )
    return result


def call_saved_bytes(answer: Answer, saved_names: str, N: int, D: int, H: int) -> Any:
    """Pass a `forward` that saves the tensors in `saved_names`. W and b are the weights."""
    # W has a nonzero storage offset, like the weights of a cuDNN layer.
    W, b = torch.ones(H + 1, D)[1:].requires_grad_(), torch.ones(H, requires_grad=True)
    if saved_names == "temporaries":
        return answer(lambda: save_temporaries(b, N * H), [W, b])
    x, y, h = torch.ones(N, D), torch.ones(N, D), torch.ones(N, H)
    tensors = {"x": x, "y": y, "h": h, "mask": h > 0, "W": W, "b": b}
    tensors |= {"h[1]": h[1], "h[2]": h[2], "W.T": W.T, "W[1]": W[1]}
    return answer(
        lambda: SaveTensors.apply(b, *(tensors[name] for name in saved_names.split())), [W, b]
    )


def generate_adding_batch_cases(draw: Draw) -> Cases:
    """Yield one marker in each half of a sequence. Row 0 marks the first and last steps."""
    extra_steps = 2 if draw.hidden else 0
    for label, N, T in [
        ("a batch", 3, 6 + extra_steps),
        ("N equal to T", 4, 4),
        ("a batch of one", 1, 5),
    ]:
        positions = draw.rng.integers([0, T // 2], [T // 2, T], size=(N, 2))
        positions[0] = 0, T - 1
        yield Case(label, values=draw.rng.random((N, T)), positions=positions)


def call_adding_batch(answer: Answer, values: Array, positions: Array) -> Any:
    """Run on the simulated GPU, then on the CPU in float32 to check the output dtype."""
    result = call_on_gpu(answer, torch.from_numpy(values), torch.from_numpy(positions))
    float32_result = answer(torch.tensor(values).float(), torch.tensor(positions))
    if isinstance(float32_result, tuple | list) and any(
        not isinstance(output, Tensor) or output.dtype != torch.float32 for output in float32_result
    ):
        raise Fault("Given float32 values, `xs` and `y` must be float32 tensors too.")
    return result


def generate_updates_to_solve_cases(draw: Draw) -> Cases:
    """Yield loss curves that cover the boundary conditions of the moving average."""

    # Integers and halves are exact in floating point, so ties hold in any summation order.
    def draw_plateau() -> list[float]:
        return draw.rng.integers(20, 30, draw.rng.integers(4, 25)).astype(float).tolist()

    loss_curves: list[tuple[str, list[float], float, int]] = [
        ("a steadily decreasing loss", [*draw_plateau(), 9, 7, 5, 3, 2, 1, 1, 1], 4.5, 3),
        ("one low outlier", [*draw_plateau(), 0, *draw_plateau(), 3, 2, 1, 1, 0, 0], 3.5, 4),
        ("low initial losses", [0, 0, *draw_plateau(), 1, 1, 1, 1], 2.5, 3),
        ("a mean equal to the threshold", [*draw_plateau(), 3, 1, 3, 0, 0], 2, 2),
        ("solved at the last update", [*draw_plateau(), 1, 1], 1.5, 2),
        ("solved, then a loss spike", [*draw_plateau(), 1, 1, *draw_plateau(), 1, 1, 1], 1.5, 2),
        ("solved in the first window", [1, 2, 1, 1, 1], 2.5, 3),
        ("never solved", draw_plateau(), 5, 3),
        ("fewer losses than one window", [1, 1], 5, 3),
        ("no losses yet", [], 5, 3),
    ]
    for label, losses, threshold, window in loss_curves:
        yield Case(label, losses=list(map(float, losses)), threshold=threshold, window=window)


def generate_set_timescales_cases(draw: Draw) -> Cases:
    """Yield GRUs and LSTMs of one or more layers, with nonzero initial biases."""
    for cell, k, L in [("GRU", 3, 1), ("LSTM", 4, 1), ("LSTM", 4, 3), ("GRU", 3, 2)]:
        H = int(draw.rng.integers(3, 6))
        label = f"an nn.{cell} with num_layers={L}"
        timescales = draw.rng.uniform(1.2, 50, H)
        yield Case(label, cell=cell, biases=draw.normal(L, 2, k * H), timescales=timescales)


def call_set_timescales(answer: Answer, cell: str, biases: Array, timescales: Array) -> Any:
    """Return bias_ih + bias_hh per layer, so that any split between the two is accepted."""
    L, H = len(biases), len(timescales)
    rnn = getattr(nn, cell)(2, H, L)
    bias_names = [(f"bias_ih_l{layer}", f"bias_hh_l{layer}") for layer in range(L)]
    state_before = {name: value.clone() for name, value in rnn.state_dict().items()}
    for pair, values in zip(bias_names, torch.tensor(biases), strict=True):
        state_before.update(zip(pair, values, strict=True))
    rnn.load_state_dict(state_before)

    answer(rnn, torch.from_numpy(timescales))
    state_after = rnn.state_dict()
    weight_names = [name for name in state_before if "weight" in name]
    if any(not torch.equal(state_before[name], state_after[name]) for name in weight_names):
        raise Fault("Your function changed a weight matrix. Only biases set the timescales.")
    if not all(parameter.requires_grad for parameter in rnn.parameters()):
        raise Fault("Your function froze a parameter. The biases must remain trainable.")
    return torch.stack([state_after[ih] + state_after[hh] for ih, hh in bias_names])


def generate_paired_interval_cases(draw: Draw) -> Cases:
    """Yield scores that are correlated by seed, with the 95% critical value of t."""
    for n, t in [(5, 2.78), (2, 12.71), (10, 2.26)]:
        seed_effect = 70 + draw.normal(n, scale=3)
        yield Case(
            f"{n} seeds", a=seed_effect + draw.normal(n), b=seed_effect + draw.normal(n), t=t
        )


EXERCISES = [
    Exercise("count_parameters", generate_count_parameters_cases, "count"),
    Exercise("widest", generate_widest_cases, "H", call_widest),
    Exercise("saved_bytes", generate_saved_bytes_cases, "bytes", call_saved_bytes),
    Exercise(
        "adding_batch",
        generate_adding_batch_cases,
        "xs, y",
        call_adding_batch,
        axes={"xs": "N T D", "y": "N C"},
    ),
    Exercise("updates_to_solve", generate_updates_to_solve_cases, "n"),
    Exercise("set_timescales", generate_set_timescales_cases, "summed_biases", call_set_timescales),
    Exercise("paired_interval", generate_paired_interval_cases, "low, high"),
]
