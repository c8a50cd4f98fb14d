"""Lesson 4's exercises: case generators, call adapters and observers."""

import math
from typing import Any

import numpy as np

from autograder.exercise import (
    Answer,
    Array,
    Case,
    Cases,
    Draw,
    Exercise,
    Fault,
    Reference,
    Sizes,
    finite_differences,
)
from labkit.rules import BY_HAND, NO_BUILT_IN_CELL

Arrays = dict[str, Array]


def generate_memory_shares_cases(draw: Draw) -> Cases:
    """The last case has gates of exactly 0 and 1, where dividing by `z` or `1 - z` fails."""
    for size in draw.sizes("NTH"):
        yield Case(size, zs=draw.rng.uniform(0.1, 0.9, (size.N, size.T, size.H)))
    zs = draw.rng.uniform(0.1, 0.9, (2, 5, 3))
    zs[0, 2, 0], zs[1, 3, 1] = 1, 0
    yield Case("gates of exactly 0 and 1", zs=zs)


def make_step_inputs(draw: Draw, size: Sizes) -> dict[str, Any]:
    """The arguments of `gru_step`, in order, with `h_prev` in the range of tanh."""
    params = {f"W_{k}": draw.normal(size.H, size.H + size.D, scale=0.5) for k in "rzh"}
    params |= {f"b_{k}": draw.normal(size.H, scale=0.5) for k in "rzh"}
    h_prev = draw.rng.uniform(-1, 1, (size.N, size.H))
    return {"x": draw.normal(size.N, size.D), "h_prev": h_prev, "params": params}


def generate_gru_step_cases(draw: Draw) -> Cases:
    """The last case saturates the gates, and exposes a sigmoid that overflows to NaN."""
    for size in draw.sizes("NDH"):
        yield Case(size, **make_step_inputs(draw, size))
    inputs = make_step_inputs(draw, Sizes("", N=2, D=3, H=2))
    inputs["x"][0] *= 1e4
    yield Case("one example with inputs scaled by 10,000", **inputs)


def generate_gru_step_backward_cases(draw: Draw) -> Cases:
    """The cache comes from the reference `gru_step`, not from the student's."""
    for size in draw.sizes("NDH"):
        inputs = make_step_inputs(draw, size)
        _, cache = draw.ref.gru_step(*inputs.values())
        yield Case(size, dh=draw.normal(size.N, size.H), cache=cache, params=inputs["params"])


def compute_expected_step_gradients(
    ref: Reference, dh: Array, cache: Arrays, params: Arrays
) -> list[Any]:
    """Finite differences of sum(dh * h) with respect to `x`, `h_prev` and `params`."""

    def compute_loss() -> Any:
        return np.vdot(dh, ref.gru_step(cache["x"], cache["h_prev"], params)[0])

    return [finite_differences(compute_loss, wrt) for wrt in (cache["x"], cache["h_prev"], params)]


# Exercise 3. Many weights are valid, so the check simulates one unit and tests its states.

GATE_SHAPES = {"W_r": (1, 4), "b_r": (1,), "W_z": (1, 4), "b_z": (1,)}
TOLERANCE = 0.01
PAUSE_STEP_COUNT = 200
STORE, ADD, NEITHER = (1, 0), (0, 1), (0, 0)


def generate_memory_gates_cases(draw: Draw) -> Cases:
    """Large `v` of both signs come first, so a mistake fails at the same step for every seed."""
    initial_steps = [(0.9, STORE), (-0.8, STORE), (0.3, ADD), (0.9, NEITHER), (-0.9, NEITHER)]
    rows = [(v * draw.rng.uniform(0.9, 1), *buttons) for v, buttons in initial_steps]
    presses = [STORE, *[NEITHER] * PAUSE_STEP_COUNT, *[STORE, ADD, NEITHER, ADD] * 10]
    values = draw.rng.uniform(-1, 1, len(presses))
    values[0] = draw.rng.uniform(0.9, 1)
    rows += [(v, *buttons) for v, buttons in zip(values, presses, strict=True)]
    yield Case("store, add and a long pause", xs=np.array(rows))


def compute_target_states(xs: Array) -> list[float]:
    """The specified state after each row `(v, store, add)` of `xs`, starting from 0."""
    states = [0.0]
    for v, store, add in xs:
        states.append(math.tanh(v + add * states[-1]) if store or add else states[-1])
    return states[1:]


def compute_expected_states(ref: Reference, xs: Array) -> dict[str, Any]:
    """Derived from the specification, independently of the reference weights."""
    return {"states": compute_target_states(xs)}


def call_memory_gates(answer: Answer, xs: Array) -> Any:
    """The answer takes no arguments; only the observer reads `xs`."""
    return answer()


def parse_gate_weights(outputs: Arrays) -> list[Array]:
    """Return the weights and bias of `r` and of `z` as vectors; raise a Fault if invalid."""
    for name, shape in GATE_SHAPES.items():
        array = outputs.get(name)
        if array is None or array.shape != shape or array.dtype.kind not in "iuf":
            raise Fault(f'Return a dict in which "{name}" is a numeric array of shape {shape}.')
        if not np.isfinite(array).all():
            raise Fault(f'"{name}" contains infinity or NaN. Use large finite values instead.')
    return [np.append(outputs[f"W_{k}"], outputs[f"b_{k}"]) for k in "rz"]


def observe_states(outputs: Arrays, xs: Array) -> dict[str, Any]:
    """Simulate the unit, and raise a Fault at the first error larger than `TOLERANCE`."""
    gates, expected = np.array(parse_gate_weights(outputs)), compute_target_states(xs)
    state = 0.0
    for (v, store, add), target in zip(xs, expected, strict=True):
        r, z = 1 / (1 + np.exp(-(gates @ [state, v, store, add, 1])))
        state += z * (math.tanh(r * state + v) - state)
        if not abs(state - target) <= TOLERANCE:
            raise Fault(describe_state_error(store, add, r, z))
    return {"states": expected}


def describe_state_error(store: float, add: float, r: float, z: float) -> str:
    """One fixed message for each failure mode, because known mistakes match on the text."""
    if not (store or add):
        if z > 0.1:
            return "With no button pressed, the input overwrites the state."
        return f"With no button pressed, the state slowly drifts by more than {TOLERANCE}."
    button = "store" if store else "add"
    if z < 0.9:
        return f"When {button} is pressed, the candidate contributes too little to the new state."
    if store and r > 0.1:
        return "When store is pressed, the previous state still affects the new state."
    if add and r < 0.9:
        return "When add is pressed, the previous state contributes too little to the candidate."
    return f"The state's error exceeds {TOLERANCE}: a gate is near 0 or 1, but not fully saturated."


# Exercises 4 and 6. The loops receive a toy cell, so they do not depend on other answers.


def run_toy_step(x: Array, h_prev: Array, params: Arrays) -> tuple[Array, Arrays]:
    """A stand-in cell, h = sin(a), whose cache holds the derivative dh/da."""
    a = h_prev * params["u"] + x @ params["V"].T
    return np.sin(a), {"x": x, "h_prev": np.array(h_prev), "dh_da": np.cos(a)}


def run_toy_step_backward(dh: Array, cache: Arrays, params: Arrays) -> tuple[Array, Array, Arrays]:
    """Return `dx, dh_prev, grads`, with keys in `grads` that a GRU does not have."""
    da = dh * cache["dh_da"]
    grads = {"u": (da * cache["h_prev"]).sum(axis=0), "V": da.T @ cache["x"]}
    return da @ params["V"], da * params["u"], grads


def make_sequence_inputs(draw: Draw, size: Sizes) -> dict[str, Any]:
    """`mask` is 0 at a middle, a last and a first step, as far as N and T allow."""
    mask = np.ones((size.N, size.T))
    if size.T > 1:
        mask[0, 1] = 0
    if size.N > 1:
        mask[1, -1] = 0
    if size.N > 2:
        mask[2, 0] = 0
    # |u| < 1 makes the toy cell a contraction; finite differences fail on a chaotic one.
    u = draw.rng.uniform(0.5, 0.95, size.H)
    return {
        "xs": draw.normal(size.N, size.T, size.D),
        "h0": draw.normal(size.N, size.H),
        "mask": mask,
        "params": {"u": u, "V": draw.normal(size.H, size.D, scale=0.5)},
    }


def generate_gru_forward_cases(draw: Draw) -> Cases:
    """Masked sequences with a nonzero `h0`, and `params` for the toy cell."""
    for size in draw.sizes("NTDH"):
        yield Case(size, **make_sequence_inputs(draw, size))


def call_gru_forward(answer: Answer, xs: Array, h0: Array, mask: Array, params: Arrays) -> Any:
    """Pass the toy cell as `step`, and stack one entry of each cache to verify their order."""
    result = answer(run_toy_step, xs, h0, mask, params)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Fault("Return 2 values, `hs, caches`.")
    hs, caches = result
    try:
        return hs, np.stack([cache["dh_da"] for cache in caches], axis=1)
    except (TypeError, KeyError, IndexError, ValueError):
        raise Fault("`caches` must be a list of the caches that `step` returned.") from None


def generate_gru_backward_cases(draw: Draw) -> Cases:
    """The caches come from the reference `gru_forward`, run on the toy cell."""
    for size in draw.sizes("NTDH"):
        inputs = make_sequence_inputs(draw, size)
        _, caches = draw.ref.gru_forward(run_toy_step, *inputs.values())
        dhs = draw.normal(size.N, size.T, size.H)
        yield Case(size, dhs=dhs, caches=caches, mask=inputs["mask"], params=inputs["params"])


def call_gru_backward(answer: Answer, **inputs: Any) -> Any:
    """Pass the toy cell's backward pass as `step_backward`."""
    return answer(run_toy_step_backward, *inputs.values())


def compute_expected_sequence_gradients(
    ref: Reference, dhs: Array, caches: list[Arrays], mask: Array, params: Arrays
) -> list[Any]:
    """Finite differences of sum(dhs * hs) with respect to `xs`, `h0` and `params`."""
    xs, h0 = np.stack([cache["x"] for cache in caches], axis=1), caches[0]["h_prev"]

    def compute_loss() -> Any:
        return np.vdot(dhs, ref.gru_forward(run_toy_step, xs, h0, mask, params)[0])

    return [finite_differences(compute_loss, wrt) for wrt in (xs, h0, params)]


def generate_torch_gru_step_cases(draw: Draw) -> Cases:
    """Both biases are nonzero, because they are not interchangeable in the candidate."""
    for size in draw.sizes("NDH"):
        params = {
            "weight_ih": draw.normal(3 * size.H, size.D, scale=0.5),
            "weight_hh": draw.normal(3 * size.H, size.H, scale=0.5),
            "bias_ih": draw.normal(3 * size.H, scale=0.5),
            "bias_hh": draw.normal(3 * size.H, scale=0.5),
        }
        x, h_prev = draw.normal(size.N, size.D), draw.normal(size.N, size.H)
        yield Case(size, x=x, h_prev=h_prev, params=params)


def generate_gru_parameter_count_cases(draw: Draw) -> Cases:
    """Three pairs with D != H, so that a formula which swaps them fails."""
    for _ in range(3):
        D, H = map(int, draw.rng.choice(np.arange(2, 200), 2, replace=False))
        yield Case(Sizes("one layer", D=D, H=H), D=D, H=H)


EXERCISES = [
    Exercise(
        "memory_shares",
        generate_memory_shares_cases,
        "h0_share, shares",
        axes={"h0_share": "N H", "shares": "N T H"},
    ),
    Exercise(
        "gru_step",
        generate_gru_step_cases,
        "h, cache",
        axes={"h": "N H"},
        required=('cache["x"]', 'cache["h_prev"]'),
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise(
        "memory_gates",
        generate_memory_gates_cases,
        call=call_memory_gates,
        expected=compute_expected_states,
        observe=observe_states,
    ),
    Exercise(
        "gru_forward",
        generate_gru_forward_cases,
        "hs, caches",
        call=call_gru_forward,
        axes={"hs": "N T H", "caches": "N T H"},
    ),
    Exercise(
        "gru_step_backward",
        generate_gru_step_backward_cases,
        "dx, dh_prev, grads",
        expected=compute_expected_step_gradients,
        axes={"dx": "N D", "dh_prev": "N H"},
        forbid=BY_HAND,
        forward="gru_step",
    ),
    Exercise(
        "gru_backward",
        generate_gru_backward_cases,
        "dxs, dh0, grads",
        call=call_gru_backward,
        expected=compute_expected_sequence_gradients,
        axes={"dxs": "N T D", "dh0": "N H"},
        forbid=BY_HAND,
        forward="gru_forward",
    ),
    Exercise(
        "torch_gru_step",
        generate_torch_gru_step_cases,
        "h",
        axes={"h": "N H"},
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise("gru_parameter_count", generate_gru_parameter_count_cases, "ours, pytorch"),
]
