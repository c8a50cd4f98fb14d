"""Lesson 1's exercises: case generators, call adapters and observers."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault, Reference
from labkit.rules import NO_BUILT_IN_CELL

MAX_HIDDEN_SIZE = 8
LONG_STEP_COUNT = 200  # enough steps to expose a slowly decaying state


def generate_reverse_time_cases(draw: Draw) -> Cases:
    """Distinct three-digit integers, so that a student's first failure report is easy to read."""
    for size in draw.sizes("NTD"):
        values = draw.rng.choice(900, (size.N, size.T, size.D), replace=False)
        yield Case(size, xs=100.0 + values)


def generate_rnn_step_cases(draw: Draw) -> Cases:
    """Weights and `h_prev` are scaled by 0.5, so that tanh rarely saturates."""
    for size in draw.sizes("NDH"):
        params = {
            "W_hh": draw.normal(size.H, size.H, scale=0.5),
            "W_xh": draw.normal(size.H, size.D, scale=0.5),
            "b_h": draw.normal(size.H, scale=0.5),
        }
        x, h_prev = draw.normal(size.N, size.D), draw.normal(size.N, size.H, scale=0.5)
        yield Case(size, x=x, h_prev=h_prev, params=params)


def generate_joined_step_cases(draw: Draw) -> Cases:
    """As for `rnn_step`, with one concatenated weight matrix `W` of shape (H, H + D)."""
    for size in draw.sizes("NDH"):
        params = {
            "W": draw.normal(size.H, size.H + size.D, scale=0.5),
            "b_h": draw.normal(size.H, scale=0.5),
        }
        x, h_prev = draw.normal(size.N, size.D), draw.normal(size.N, size.H, scale=0.5)
        yield Case(size, x=x, h_prev=h_prev, params=params)


def generate_unroll_cases(draw: Draw) -> Cases:
    """`params` belongs to the toy cell, so the exercise does not depend on `rnn_step`."""
    for size in draw.sizes("NTDH"):
        params = {"u": draw.normal(size.H), "v": draw.normal(size.D)}
        xs, h0 = draw.normal(size.N, size.T, size.D), draw.normal(size.N, size.H)
        yield Case(size, xs=xs, h0=h0, params=params)


def run_toy_step(x: Array, h_prev: Array, params: dict[str, Array]) -> Array:
    """A stand-in cell that validates its input shapes, and depends on every argument."""
    x_shape, h_shape = np.shape(x), np.shape(h_prev)
    features_match = (x_shape[-1:], h_shape[-1:]) == (params["v"].shape, params["u"].shape)
    if not features_match or x_shape[:-1] != h_shape[:-1]:
        raise Fault(
            f"You called `step` with `x` of shape {x_shape} and `h_prev` of shape "
            f"{h_shape}. It takes one step's inputs, (N, D), and then the state, (N, H)."
        )
    return np.sin(h_prev + params["u"]) + (x * params["v"]).sum(axis=-1, keepdims=True)


def call_unroll(answer: Answer, xs: Array, h0: Array, params: dict[str, Array]) -> Any:
    """Pass the toy cell as `step`, and raise a Fault if the answer hard-codes the RNN cell."""
    try:
        return answer(run_toy_step, xs, h0, params)
    except KeyError as error:
        if error.args not in [("W_hh",), ("W_xh",), ("W",), ("b_h",)]:
            raise
        raise Fault(
            f"Your loop reads the key {error} of `params`, so it supports only one cell type. "
            "Call the `step` argument, and pass `params` to it unchanged."
        ) from None


def generate_softmax_cases(draw: Draw) -> Cases:
    """Two and three axes, then scores that overflow or underflow without a per-vector shift."""
    for size in draw.sizes("NC"):
        yield Case(size, scores=draw.normal(size.N, size.C))
    size = next(draw.sizes("NTC"))
    N, T, C = size.N, size.T, size.C
    yield Case("three axes, (N, T, C)", scores=draw.normal(N, T, C))
    yield Case("scores near 2000", scores=draw.normal(N, C) + 2000)
    yield Case("scores near -2000", scores=draw.normal(N, C) - 2000)
    offsets = 1000.0 * draw.rng.permutation(N * T).reshape(N, T, 1) - 3000
    yield Case("vectors offset by thousands, (N, T, C)", scores=draw.normal(N, T, C) + offsets)
    outlier_scores = draw.normal(N, C + 1)
    outlier_scores[np.arange(N), draw.rng.integers(C + 1, size=N)] -= 5000
    yield Case("one score 5000 below the others", scores=outlier_scores)


def generate_readout_cases(draw: Draw) -> Cases:
    """Both shapes of `h`: (N, H) and (N, T, H)."""
    for letters in ("NHC", "NTHC"):
        for size in draw.sizes(letters):
            h = draw.normal(*(size.by_letter[letter] for letter in letters[:-1]))
            params = {"W_y": draw.normal(size.C, size.H), "b_y": draw.normal(size.C)}
            yield Case(size, h=h, params=params)


def apply_toy_phi(scores: Array) -> Array:
    """A stand-in for softmax that is also nonlinear and mixes entries along the last axis."""
    return np.arcsinh(scores).cumsum(axis=-1)


def call_readout(answer: Answer, h: Array, params: dict[str, Array]) -> Any:
    """Pass the toy `phi`, so that the exercise does not depend on `softmax`."""
    return answer(h, params, apply_toy_phi)


def generate_from_torch_cases(draw: Draw) -> Cases:
    """Arrays with the names and shapes of a one-layer `nn.RNN`'s state dict."""
    for size in draw.sizes("DH"):
        weights = {
            "weight_ih_l0": draw.normal(size.H, size.D),
            "weight_hh_l0": draw.normal(size.H, size.H),
            "bias_ih_l0": draw.normal(size.H),
            "bias_hh_l0": draw.normal(size.H),
        }
        yield Case(size, weights=weights)


def call_without_inputs(answer: Answer, inputs: Array) -> Any:
    """Get the weights of `latch` or `parity`; only the observer reads `inputs`."""
    params = answer()
    if params is not None and not isinstance(params, dict):
        raise Fault(
            "Return a dict with the keys listed in the docstring. "
            f"Your result has type `{type(params).__name__}`."
        )
    return params


def parse_weights(params: dict[str, Array], **shapes: tuple[int, ...]) -> dict[str, Any]:
    """Convert the arrays named in `shapes` to lists; raise a Fault if one is missing or invalid."""
    for name, shape in shapes.items():
        if name not in params or params[name].dtype.kind not in "fiu":
            raise Fault(f"Your dict must contain `{name}`, a numeric array.")
        if params[name].shape != shape:
            raise Fault(f"`{name}` has shape {params[name].shape}; expected shape {shape}.")
        if not np.isfinite(params[name]).all():
            raise Fault(f"`{name}` contains infinity or NaN. Use finite weights.")
    return {name: params[name].astype(float).tolist() for name in shapes}


def compute_dot_product(weights: list[float], values: list[float]) -> float:
    """Uses scalar arithmetic: this file is released, and array code would reveal a solution."""
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


def simulate_rnn(weights: dict[str, Any], sequence: list[int]) -> Iterator[list[float]]:
    """Yield the hidden state after each scalar input of `sequence`, starting from zeros."""
    units = list(zip(weights["W_hh"], weights["W_xh"], weights["b_h"], strict=True))
    h = [0.0] * len(units)
    for x in sequence:
        h = [math.tanh(compute_dot_product(row, h) + w_x * x + b) for row, [w_x], b in units]
        yield h


def generate_latch_cases(draw: Draw) -> Cases:
    """The notebook's example, long retention, a switch from saturation, and random inputs."""
    yield Case("the inputs +1 0 0 -1 0 -1 +1 0", inputs=np.array([[1, 0, 0, -1, 0, -1, 1, 0]]))
    signs = np.array([[1], [-1]])
    yield Case(
        f"one press, then {LONG_STEP_COUNT} zeros",
        inputs=signs * np.array([1] + [0] * LONG_STEP_COUNT),
    )
    repeated_presses = [1] * 10 + [-1] + [0] * 30 + [1, -1, 1]
    yield Case(
        "ten presses of one button, then the other", inputs=signs * np.array(repeated_presses)
    )
    presses = draw.rng.choice([-1, 0, 1], (4, 40), p=[0.2, 0.6, 0.2])
    presses[:, 0] = draw.rng.choice([-1, 1], 4)
    yield Case("random presses", inputs=presses)


def compute_expected_lamp(ref: Reference, inputs: Array) -> dict[str, Array]:
    """The most recent nonzero input at each step."""
    lamp: Any = [list(itertools.accumulate(row, lambda state, x: x or state)) for row in inputs]
    return {"lamp": np.array(lamp)}


def observe_latch(params: dict[str, Array], inputs: Array) -> dict[str, Array]:
    """Threshold the hidden states: 1 above 0.5, -1 below -0.5, and 0 in between."""
    weights = parse_weights(params, W_hh=(1, 1), W_xh=(1, 1), b_h=(1,))
    hs = np.array([[h for [h] in simulate_rnn(weights, row)] for row in inputs.tolist()])
    return {"lamp": (hs > 0.5).astype(int) - (hs < -0.5)}


def generate_parity_cases(draw: Draw) -> Cases:
    """Short sequences test the logic, and long ones the stability of the state."""
    yield Case("the bits 0 1 0 0 1 1 1 0 1 0", inputs=np.array([[0, 1, 0, 0, 1, 1, 1, 0, 1, 0]]))
    all_sequences = np.array(list(itertools.product([0, 1], repeat=5)))
    yield Case("every sequence of five bits", inputs=all_sequences)
    runs = [
        [0] * LONG_STEP_COUNT + [1, 0, 1],
        [1] + [0] * LONG_STEP_COUNT + [1, 0],
        [1] * LONG_STEP_COUNT + [0, 1, 0],
    ]
    yield Case("long runs of one bit", inputs=np.array(runs))
    yield Case("random bits", inputs=draw.rng.integers(2, size=(2, LONG_STEP_COUNT)))


def compute_expected_parity(ref: Reference, inputs: Array) -> dict[str, Array]:
    """1 at each step where the cumulative count of ones is odd, and -1 elsewhere."""
    return {"odd": np.where(inputs.cumsum(axis=1) % 2, 1, -1)}


def observe_parity(params: dict[str, Array], inputs: Array) -> dict[str, Array]:
    """The sign of the readout at each step, for any hidden size up to `MAX_HIDDEN_SIZE`."""
    if "W_hh" not in params or params["W_hh"].ndim != 2:
        raise Fault("Your dict must contain `W_hh`, an array of shape (H, H).")
    H = len(params["W_hh"])
    if not 1 <= H <= MAX_HIDDEN_SIZE:
        raise Fault(
            f"Your network has H = {H} hidden units; H must be from 1 to {MAX_HIDDEN_SIZE}."
        )
    weights = parse_weights(params, W_hh=(H, H), W_xh=(H, 1), b_h=(H,), W_y=(1, H), b_y=(1,))
    [row], [bias] = weights["W_y"], weights["b_y"]
    scores = np.array(
        [
            [compute_dot_product(row, h) + bias for h in simulate_rnn(weights, bits)]
            for bits in inputs.tolist()
        ]
    )
    return {"odd": (scores > 0).astype(int) - (scores < 0)}


EXERCISES = [
    Exercise(
        "reverse_time", generate_reverse_time_cases, returns="reversed", axes={"reversed": "N T D"}
    ),
    Exercise(
        "rnn_step", generate_rnn_step_cases, "h", axes={"h": "N H"}, forbid=(NO_BUILT_IN_CELL,)
    ),
    Exercise(
        "joined_step",
        generate_joined_step_cases,
        "h",
        axes={"h": "N H"},
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise("unroll", generate_unroll_cases, returns="hs", call=call_unroll, axes={"hs": "N T H"}),
    Exercise("softmax", generate_softmax_cases, returns="probabilities"),
    Exercise("readout", generate_readout_cases, returns="y_hat", call=call_readout),
    Exercise("from_torch", generate_from_torch_cases, returns="params"),
    Exercise(
        "latch",
        generate_latch_cases,
        call=call_without_inputs,
        expected=compute_expected_lamp,
        observe=observe_latch,
        axes={"lamp": "N T"},
    ),
    Exercise(
        "parity",
        generate_parity_cases,
        call=call_without_inputs,
        expected=compute_expected_parity,
        observe=observe_parity,
        axes={"odd": "N T"},
    ),
]
