"""Lesson 5's exercises: case generators, call adapters and observers."""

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


def make_state_inputs(draw: Draw, size: Sizes) -> dict[str, Any]:
    """`h_prev` lies in the range of tanh, and `c_prev` is unbounded, as in a real LSTM."""
    return {
        "x": draw.normal(size.N, size.D),
        "h_prev": draw.rng.uniform(-1, 1, (size.N, size.H)),
        "c_prev": draw.normal(size.N, size.H, scale=1.5),
    }


def make_step_inputs(draw: Draw, size: Sizes) -> dict[str, Any]:
    """The arguments of `lstm_step`, in order."""
    params = {f"W_{k}": draw.normal(size.H, size.H + size.D, scale=0.5) for k in "fico"}
    params |= {f"b_{k}": draw.normal(size.H, scale=0.5) for k in "fico"}
    return make_state_inputs(draw, size) | {"params": params}


def generate_lstm_step_cases(draw: Draw) -> Cases:
    """The last case saturates the gates, and exposes a sigmoid that overflows to NaN."""
    for size in draw.sizes("NDH"):
        yield Case(size, **make_step_inputs(draw, size))
    inputs = make_step_inputs(draw, Sizes("", N=2, D=3, H=2))
    inputs["x"][0] *= 1e4
    yield Case("one example with inputs scaled by 10,000", **inputs)


def generate_lstm_step_backward_cases(draw: Draw) -> Cases:
    """The cache comes from the reference `lstm_step`; `dh` and `dc` are both nonzero."""
    for size in draw.sizes("NDH"):
        inputs = make_step_inputs(draw, size)
        _, _, cache = draw.ref.lstm_step(*inputs.values())
        dh, dc = draw.normal(size.N, size.H), draw.normal(size.N, size.H)
        yield Case(size, dh=dh, dc=dc, cache=cache, params=inputs["params"])


def compute_expected_step_gradients(
    ref: Reference, dh: Array, dc: Array, cache: Arrays, params: Arrays
) -> list[Any]:
    """Finite differences of sum(dh * h) + sum(dc * c) with respect to the step's arguments."""
    inputs: list[Any] = [cache["x"], cache["h_prev"], cache["c_prev"], params]

    def compute_loss() -> Any:
        h, c, _ = ref.lstm_step(*inputs)
        return np.vdot(dh, h) + np.vdot(dc, c)

    return [finite_differences(compute_loss, wrt) for wrt in inputs]


# Exercises 2 and 6. The loops receive a toy cell, so they do not depend on other answers.


def run_toy_step(
    x: Array, h_prev: Array, c_prev: Array, params: Arrays
) -> tuple[Array, Array, Arrays]:
    """A stand-in cell in which both `h` and `c` depend on every argument."""
    a = h_prev * params["u"] + x @ params["V"].T
    cache = {"x": x, "h_prev": np.array(h_prev), "c_prev": np.array(c_prev), "a": a}
    return np.sin(a) + 0.3 * c_prev, 0.5 * c_prev + 0.4 * np.cos(a), cache


def run_toy_step_backward(dh: Array, dc: Array, cache: Arrays, params: Arrays) -> tuple[Any, ...]:
    """Return `dx, dh_prev, dc_prev, grads`, with keys in `grads` that an LSTM does not have."""
    da = dh * np.cos(cache["a"]) - 0.4 * dc * np.sin(cache["a"])
    grads = {"u": (da * cache["h_prev"]).sum(axis=0), "V": da.T @ cache["x"]}
    return da @ params["V"], da * params["u"], 0.3 * dh + 0.5 * dc, grads


def make_sequence_inputs(draw: Draw, size: Sizes) -> dict[str, Any]:
    """The arguments of `lstm_forward` that follow `step`, in order."""
    # A small `u` prevents chaotic dynamics, on which finite differences fail.
    u = draw.rng.uniform(0.4, 0.8, size.H)
    return {
        "xs": draw.normal(size.N, size.T, size.D),
        "h0": draw.normal(size.N, size.H),
        "c0": draw.normal(size.N, size.H),
        "params": {"u": u, "V": draw.normal(size.H, size.D, scale=0.5)},
    }


def generate_lstm_forward_cases(draw: Draw) -> Cases:
    """Nonzero and distinct `h0` and `c0`, and `params` for the toy cell."""
    for size in draw.sizes("NTDH"):
        yield Case(size, **make_sequence_inputs(draw, size))


def call_lstm_forward(answer: Answer, **inputs: Any) -> Any:
    """Pass the toy cell as `step`, and stack one entry of each cache to verify their order."""
    result = answer(run_toy_step, *inputs.values())
    if not isinstance(result, tuple | list) or len(result) != 3:
        raise Fault("Return 3 values, `hs, c_last, caches`.")
    hs, c_last, caches = result
    try:
        return hs, c_last, np.stack([cache["a"] for cache in caches], axis=1)
    except (TypeError, KeyError, IndexError, ValueError):
        raise Fault("`caches` must be a list of the caches that `step` returned.") from None


def generate_lstm_backward_cases(draw: Draw) -> Cases:
    """The caches come from the reference `lstm_forward`; `dc_last` is nonzero."""
    for size in draw.sizes("NTDH"):
        inputs = make_sequence_inputs(draw, size)
        _, _, caches = draw.ref.lstm_forward(run_toy_step, *inputs.values())
        dhs, dc_last = draw.normal(size.N, size.T, size.H), draw.normal(size.N, size.H)
        yield Case(size, dhs=dhs, dc_last=dc_last, caches=caches, params=inputs["params"])


def call_lstm_backward(answer: Answer, **inputs: Any) -> Any:
    """Pass the toy cell's backward pass as `step_backward`."""
    return answer(run_toy_step_backward, *inputs.values())


def compute_expected_sequence_gradients(
    ref: Reference, dhs: Array, dc_last: Array, caches: list[Arrays], params: Arrays
) -> list[Any]:
    """Finite differences of sum(dhs * hs) + sum(dc_last * c_last) for all forward inputs."""
    xs = np.stack([cache["x"] for cache in caches], axis=1)
    inputs: list[Any] = [xs, caches[0]["h_prev"], caches[0]["c_prev"], params]

    def compute_loss() -> Any:
        hs, c_last, _ = ref.lstm_forward(run_toy_step, *inputs)
        return np.vdot(dhs, hs) + np.vdot(dc_last, c_last)

    return [finite_differences(compute_loss, wrt) for wrt in inputs]


# Exercise 3. Many weights are valid, so the check simulates one unit and tests its states.

TOLERANCE = 0.01
PAUSE_STEP_COUNT, MAX_COUNT = 200, 30
TICK, CLEAR, SHOW, NO_BUTTON = (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, 0, 0)


def generate_counter_gates_cases(draw: Draw) -> Cases:
    """Single buttons come first, so a mistake fails on the simplest input that exposes it."""
    presses = [NO_BUTTON, TICK, NO_BUTTON, TICK, SHOW, CLEAR]
    presses += [
        *[TICK] * MAX_COUNT,
        *[NO_BUTTON] * PAUSE_STEP_COUNT,
        *[SHOW] * PAUSE_STEP_COUNT,
        CLEAR,
    ]
    mixed_presses = [TICK, TICK, CLEAR, SHOW, NO_BUTTON, (1, 0, 1), (1, 0, 1), (0, 1, 1)] * 7
    xs = np.vstack([presses, draw.rng.permutation(mixed_presses)])
    yield Case("tick, clear, show and long pauses", xs=xs)


def compute_target_counts(xs: Array) -> list[int]:
    """The number of ticks since the last clear, after each row `(tick, clear, show)` of `xs`."""
    counts = [0]
    for tick, clear, _ in xs:
        counts.append(0 if clear else counts[-1] + int(tick))
    return counts[1:]


def compute_expected_counts(ref: Reference, xs: Array) -> dict[str, Any]:
    """Derived from the specification, independently of the reference weights."""
    return {"counts": compute_target_counts(xs)}


def call_counter_gates(answer: Answer, xs: Array) -> Any:
    """The answer takes no arguments; only the observer reads `xs`."""
    return answer()


def parse_gate_weights(outputs: Arrays) -> list[Array]:
    """Return the weights and bias of `f`, `i` and `o` as vectors; raise a Fault if invalid."""
    for name in (f"{kind}_{gate}" for gate in "fio" for kind in "Wb"):
        array, shape = outputs.get(name), (1, 4) if name.startswith("W") else (1,)
        if array is None or array.shape != shape or array.dtype.kind not in "iuf":
            raise Fault(f'Return a dict in which "{name}" is a numeric array of shape {shape}.')
        if not np.isfinite(array).all():
            raise Fault(f'"{name}" contains infinity or NaN. Use large finite values instead.')
    return [np.append(outputs[f"W_{gate}"], outputs[f"b_{gate}"]) for gate in "fio"]


def observe_counts(outputs: Arrays, xs: Array) -> dict[str, Any]:
    """Simulate the unit, and raise a Fault at the first error in `c` or `h` above `TOLERANCE`."""
    gates, counts = np.array(parse_gate_weights(outputs), dtype=float), compute_target_counts(xs)
    c = h = 0.0
    for (tick, clear, show), count in zip(xs.tolist(), counts, strict=True):
        f, i, o = 1 / (1 + np.exp(-(gates @ [h, tick, clear, show, 1])))
        c = f * c + i
        h = o * math.tanh(c)
        if not abs(c - count) <= TOLERANCE:
            raise Fault(describe_count_error(tick, clear, f, i))
        if not abs(h - show * math.tanh(count)) <= TOLERANCE:
            raise Fault(
                f"While show is pressed, h is not within {TOLERANCE} of tanh(c)."
                if show
                else f"While show is not pressed, h is not within {TOLERANCE} of 0."
            )
    return {"counts": counts}


def describe_count_error(tick: int, clear: int, f: float, i: float) -> str:
    """One fixed message for each failure mode, because known mistakes match on the text."""
    if i > 0.1 and not tick:
        return "The count c increases on a step with no tick."
    if i < 0.9 and tick:
        return "A tick adds less than 1 to the count c."
    if f > 0.1 and clear:
        return "A clear does not reset the count c to 0."
    if f < 0.9 and not clear:
        return "The count c decays on a step with no clear."
    return f"The count c drifts by more than {TOLERANCE}: a gate is not fully saturated."


def generate_forget_bias_cases(draw: Draw) -> Cases:
    """Non-integer half-lives from 0.5 to 1000 steps; approximations fail on the short ones."""
    yield Case("short half-lives", half_lives=draw.rng.uniform(0.5, 10, 4))
    yield Case("long half-lives", half_lives=draw.rng.uniform(10, 1000, 5))


def generate_lstm_from_torch_cases(draw: Draw) -> Cases:
    """Arrays with the names and shapes of a one-layer `nn.LSTM`'s state dict."""
    for size in draw.sizes("DH"):
        weights = {
            "weight_ih_l0": draw.normal(4 * size.H, size.D),
            "weight_hh_l0": draw.normal(4 * size.H, size.H),
            "bias_ih_l0": draw.normal(4 * size.H),
            "bias_hh_l0": draw.normal(4 * size.H),
        }
        yield Case(size, weights=weights)


def generate_repaired_step_cases(draw: Draw) -> Cases:
    """`W` and `b` stack the four blocks in the order i, f, g, o."""
    for size in draw.sizes("NDH"):
        W = draw.normal(4 * size.H, size.H + size.D, scale=0.5)
        yield Case(size, **make_state_inputs(draw, size), W=W, b=draw.normal(4 * size.H, scale=0.5))


def generate_lstm_parameter_count_cases(draw: Draw) -> Cases:
    """Two layers, one layer, then three to six; D, H and C all differ."""
    for L in (2, 1, int(draw.rng.integers(3, 7))):
        D, H, C = map(int, draw.rng.choice(np.arange(2, 200), 3, replace=False))
        sizes = {"D": D, "H": H, "L": L, "C": C}
        yield Case(Sizes("one layer" if L == 1 else f"{L} layers", **sizes), **sizes)


EXERCISES = [
    Exercise(
        "lstm_step",
        generate_lstm_step_cases,
        "h, c, cache",
        axes={"h": "N H", "c": "N H"},
        required=('cache["x"]', 'cache["h_prev"]', 'cache["c_prev"]'),
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise(
        "lstm_forward",
        generate_lstm_forward_cases,
        "hs, c_last, caches",
        call=call_lstm_forward,
        axes={"hs": "N T H", "c_last": "N H", "caches": "N T H"},
    ),
    Exercise(
        "counter_gates",
        generate_counter_gates_cases,
        call=call_counter_gates,
        expected=compute_expected_counts,
        observe=observe_counts,
    ),
    Exercise("forget_bias", generate_forget_bias_cases, "b_f"),
    Exercise(
        "lstm_step_backward",
        generate_lstm_step_backward_cases,
        "dx, dh_prev, dc_prev, grads",
        expected=compute_expected_step_gradients,
        axes={"dx": "N D", "dh_prev": "N H", "dc_prev": "N H"},
        forbid=BY_HAND,
        forward="lstm_step",
    ),
    Exercise(
        "lstm_backward",
        generate_lstm_backward_cases,
        "dxs, dh0, dc0, grads",
        call=call_lstm_backward,
        expected=compute_expected_sequence_gradients,
        axes={"dxs": "N T D", "dh0": "N H", "dc0": "N H"},
        forbid=BY_HAND,
        forward="lstm_forward",
    ),
    Exercise("lstm_from_torch", generate_lstm_from_torch_cases, "params"),
    Exercise(
        "repaired_step",
        generate_repaired_step_cases,
        "h, c",
        axes={"h": "N H", "c": "N H"},
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise("lstm_parameter_count", generate_lstm_parameter_count_cases, "layer, model"),
]
