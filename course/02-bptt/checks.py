"""Lesson 2's exercises. Expected gradients are finite differences of a forward pass."""

from dataclasses import replace
from itertools import accumulate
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
    finite_differences,
)
from labkit.rules import BY_HAND, NO_AUTOGRAD, NO_BUILT_IN_CELL, NO_FINITE_DIFFERENCES

Arrays = dict[str, Array]
CACHE_KEYS = ("x", "h_prev", "h")


def generate_numerical_gradient_cases(draw: Draw) -> Cases:
    """A large `eps` separates the central difference from other estimates and the derivative."""
    for size in draw.sizes("IJK"):
        shapes = {"a vector": (size.I,), "a matrix": (size.I, size.J), "3 axes": (size.K, 2, 3)}
        for label, shape in shapes.items():
            yield Case(
                f"{label}, {size.label}",
                x=draw.normal(*shape),
                eps=float(draw.rng.uniform(0.05, 0.3)),
                weights=draw.normal(*shape),
            )


def call_numerical_gradient(answer: Answer, x: Array, eps: float, weights: Array) -> Any:
    """Pass a nonlinear `f` that couples all entries, and require that `x` is restored."""

    def compute_loss(x: Array) -> float:
        if np.shape(x) != weights.shape:
            raise Fault(f"`f` takes an array of shape {weights.shape}, but got {np.shape(x)}.")
        return float(np.sin(np.sum(weights * x)) + np.sum(np.cos(x)))

    x_copy = x.copy()
    grad = answer(compute_loss, x_copy, eps)
    # The tolerance allows the rounding error of adding `eps` in place and then subtracting it.
    if not np.allclose(x_copy, x, rtol=0, atol=1e-12):
        raise Fault("Your code modified `x`. Perturb a copy, or restore each entry afterwards.")
    return grad


def make_cell_params(draw: Draw, D: int, H: int) -> Arrays:
    """Scaled by 0.5, so that tanh rarely saturates."""
    return {
        "W_hh": draw.normal(H, H, scale=0.5),
        "W_xh": draw.normal(H, D, scale=0.5),
        "b_h": draw.normal(H, scale=0.5),
    }


def make_readout_params(draw: Draw, H: int, C: int) -> Arrays:
    """Standard normal `W_y` (C, H) and `b_y` (C,)."""
    return {"W_y": draw.normal(C, H), "b_y": draw.normal(C)}


def generate_rnn_forward_cases(draw: Draw) -> Cases:
    """`h0` is nonzero, so an answer that starts from zeros fails."""
    for size in draw.sizes("NTDHC"):
        xs, h0 = draw.normal(size.N, size.T, size.D), draw.normal(size.N, size.H)
        params = make_cell_params(draw, size.D, size.H) | make_readout_params(draw, size.H, size.C)
        yield Case(size, xs=xs, h0=h0, params=params)


def call_rnn_forward(answer: Answer, xs: Array, h0: Array, params: Arrays) -> Any:
    """Validate `caches`, and regroup it by key so that each key is a separate output."""
    result = answer(xs, h0, params)
    if not isinstance(result, tuple | list) or len(result) != 3:
        raise Fault("Return 3 values, `scores, hs, caches`.")
    scores, hs, caches = result
    step_count = xs.shape[1]
    if not isinstance(caches, tuple | list) or len(caches) != step_count:
        raise Fault(f"`caches` must be a list of T = {step_count} dicts, one for each step.")
    if not all(isinstance(cache, dict) and cache.keys() >= set(CACHE_KEYS) for cache in caches):
        raise Fault('Each cache must be a dict with the keys "x", "h_prev" and "h".')
    return scores, hs, {name: [cache[name] for cache in caches] for name in CACHE_KEYS}


def generate_cross_entropy_cases(draw: Draw) -> Cases:
    """The last case overflows an unshifted exp, and underflows a target's probability to 0."""
    for size in draw.sizes("NTC"):
        yield Case(
            size,
            scores=draw.normal(size.N, size.T, size.C, scale=2),
            targets=draw.rng.integers(size.C, size=(size.N, size.T)),
        )
    scores = draw.normal(2, 3, 4)
    targets = draw.rng.integers(4, size=(2, 3))
    scores[0] += 1000
    scores[1, 0, targets[1, 0]] -= 1000
    yield Case("scores that differ by 1,000", scores=scores, targets=targets)


def compute_expected_cross_entropy(ref: Reference, scores: Array, targets: Array) -> Any:
    """The reference loss, and its finite-difference gradient with respect to `scores`."""

    def compute_loss() -> Any:
        return ref.cross_entropy(scores, targets)[0]

    return compute_loss(), finite_differences(compute_loss, scores)


def generate_readout_backward_cases(draw: Draw) -> Cases:
    """`dscores` is an arbitrary upstream gradient, independent of `cross_entropy`."""
    for size in draw.sizes("NTHC"):
        yield Case(
            size,
            dscores=draw.normal(size.N, size.T, size.C),
            hs=np.tanh(draw.normal(size.N, size.T, size.H)),
            params=make_readout_params(draw, size.H, size.C),
        )


def compute_expected_readout_gradients(
    ref: Reference, dscores: Array, hs: Array, params: Arrays
) -> Any:
    """Finite differences of sum(dscores * scores) with respect to `hs` and `params`."""

    def compute_loss() -> Any:
        weight_term = np.sum(dscores[..., None] * params["W_y"] * hs[:, :, None])
        return weight_term + np.sum(dscores * params["b_y"])

    return finite_differences(compute_loss, hs), finite_differences(compute_loss, params)


def run_reference_step(ref: Reference, x: Array, h_prev: Array, params: Arrays) -> Array:
    """Return `h` from one step of the reference `rnn_forward`, for either weight layout."""
    H = h_prev.shape[1]
    weights = params | {"W_y": np.zeros((1, H)), "b_y": np.zeros(1)}
    if "W" in params:
        weights["W_hh"], weights["W_xh"] = np.hsplit(params["W"], [H])
    return ref.rnn_forward(x[:, None], h_prev, weights)[1][:, 0]


def generate_step_backward_cases(draw: Draw, concatenated: bool = False) -> Cases:
    """The cache comes from the reference; `concatenated` selects the single matrix `W`."""
    for size in draw.sizes("NDH"):
        x, h_prev = draw.normal(size.N, size.D), np.tanh(draw.normal(size.N, size.H))
        params = make_cell_params(draw, size.D, size.H)
        if concatenated:
            params = {"W": draw.normal(size.H, size.H + size.D, scale=0.5), "b_h": params["b_h"]}
        cache = {"x": x, "h_prev": h_prev, "h": run_reference_step(draw.ref, x, h_prev, params)}
        yield Case(size, dh=draw.normal(size.N, size.H), cache=cache, params=params)


def generate_joined_backward_cases(draw: Draw) -> Cases:
    """As for `step_backward`, with one concatenated weight matrix `W` of shape (H, H + D)."""
    return generate_step_backward_cases(draw, concatenated=True)


def compute_expected_step_gradients(
    ref: Reference, dh: Array, cache: Arrays, params: Arrays
) -> Any:
    """Finite differences of sum(dh * h) with respect to `x`, `h_prev` and `params`."""

    def compute_loss() -> Any:
        return np.sum(dh * run_reference_step(ref, cache["x"], cache["h_prev"], params))

    return tuple(
        finite_differences(compute_loss, wrt) for wrt in (cache["x"], cache["h_prev"], params)
    )


def compute_toy_states(xs: Array, h0: Array, params: Arrays) -> list[Array]:
    """Return `h0` and the T states of the toy cell h = u * sin(h_prev) + sum(v * x)."""

    def run_toy_step(h_prev: Array, x: Array) -> Array:
        return params["u"] * np.sin(h_prev) + np.sum(params["v"] * x, axis=1, keepdims=True)

    return list(accumulate(xs.swapaxes(0, 1), run_toy_step, initial=h0))


def run_toy_step_backward(dh: Array, cache: Arrays, params: Arrays) -> tuple[Array, Array, Arrays]:
    """Return `dx, dh_prev, grads` for one step, after validating the shape of `dh`."""
    if np.shape(dh) != cache["h"].shape:
        raise Fault(
            f"`cell_backward` takes one step's gradient, of shape (N, H) = {cache['h'].shape}. "
            f"Yours has shape {np.shape(dh)}."
        )
    dh_sum = np.sum(dh, axis=1, keepdims=True)
    grads = {
        "u": np.sum(dh * np.sin(cache["h_prev"]), axis=0),
        "v": np.sum(dh_sum * cache["x"], axis=0),
    }
    return dh_sum * params["v"], dh * params["u"] * np.cos(cache["h_prev"]), grads


def generate_bptt_cases(draw: Draw) -> Cases:
    """The caches and `params` belong to the toy cell, so RNN-specific answers fail."""
    for size in draw.sizes("NTDH"):
        xs, h0 = draw.normal(size.N, size.T, size.D), draw.normal(size.N, size.H)
        params = {"u": draw.rng.uniform(0.5, 1, size.H), "v": draw.normal(size.D, scale=0.5)}
        states = compute_toy_states(xs, h0, params)
        caches = [{"x": xs[:, t], "h_prev": states[t], "h": states[t + 1]} for t in range(size.T)]
        yield Case(size, dhs=draw.normal(size.N, size.T, size.H), caches=caches, params=params)


def call_bptt(answer: Answer, dhs: Array, caches: list[Arrays], params: Arrays) -> Any:
    """Pass the toy `cell_backward`, so that the exercise does not depend on `step_backward`."""
    return answer(run_toy_step_backward, dhs, caches, params)


def compute_expected_sequence_gradients(
    ref: Reference, dhs: Array, caches: list[Arrays], params: Arrays
) -> Any:
    """Finite differences of sum(dhs * hs) with respect to `xs`, `h0` and `params`."""
    xs, h0 = np.stack([cache["x"] for cache in caches], axis=1), caches[0]["h_prev"]

    def compute_loss() -> Any:
        return np.sum(dhs.swapaxes(0, 1) * compute_toy_states(xs, h0, params)[1:])

    return tuple(finite_differences(compute_loss, wrt) for wrt in (xs, h0, params))


def generate_descend_cases(draw: Draw) -> Cases:
    """T distinct batches, so the result depends on the order of the updates."""
    for size in draw.sizes("TDH"):
        yield Case(
            size,
            params={"U": draw.normal(size.H, size.D), "v": draw.normal(size.D)},
            batches=[draw.normal(size.H, size.D) for _ in range(size.T)],
            learning_rate=float(draw.rng.uniform(0.05, 0.2)),
        )


def call_descend(answer: Answer, params: Arrays, batches: list[Array], learning_rate: float) -> Any:
    """Pass a quadratic `objective` whose `grads` has a different key order from `params`."""

    def compute_objective(params: Arrays, batch: Array) -> tuple[float, Arrays]:
        residual = params["U"] + params["v"] - batch
        return float(np.sum(residual**2) / 2), {"v": residual.sum(axis=0), "U": residual}

    return answer(compute_objective, params, batches, learning_rate)


STEP_AXES = {"dx": "N D", "dh_prev": "N H"}

EXERCISES = [
    Exercise(
        "numerical_gradient",
        generate_numerical_gradient_cases,
        returns="grad",
        call=call_numerical_gradient,
    ),
    Exercise(
        "rnn_forward",
        generate_rnn_forward_cases,
        returns="scores, hs, caches",
        call=call_rnn_forward,
        axes={
            "scores": "N T C",
            "hs": "N T H",
            'caches["x"]': "T N D",
            'caches["h_prev"]': "T N H",
            'caches["h"]': "T N H",
        },
        forbid=(NO_BUILT_IN_CELL,),
    ),
    Exercise(
        "cross_entropy",
        generate_cross_entropy_cases,
        returns="loss, dscores",
        expected=compute_expected_cross_entropy,
        axes={"dscores": "N T C"},
        # A valid loop may call exp twice per score, so limit the calls of log instead.
        forbid=(NO_AUTOGRAD, replace(NO_FINITE_DIFFERENCES, functions=("numpy.log",))),
    ),
    Exercise(
        "readout_backward",
        generate_readout_backward_cases,
        returns="dhs, grads",
        expected=compute_expected_readout_gradients,
        axes={"dhs": "N T H"},
        forbid=BY_HAND,
    ),
    Exercise(
        "step_backward",
        generate_step_backward_cases,
        returns="dx, dh_prev, grads",
        expected=compute_expected_step_gradients,
        axes=STEP_AXES,
        forbid=BY_HAND,
        forward="rnn_forward",
    ),
    Exercise(
        "joined_backward",
        generate_joined_backward_cases,
        returns="dx, dh_prev, grads",
        expected=compute_expected_step_gradients,
        axes=STEP_AXES,
        forbid=BY_HAND,
        forward="rnn_forward",
    ),
    Exercise(
        "bptt",
        generate_bptt_cases,
        returns="dxs, dh0, grads",
        call=call_bptt,
        expected=compute_expected_sequence_gradients,
        axes={"dxs": "N T D", "dh0": "N H"},
        forbid=BY_HAND,
    ),
    Exercise("descend", generate_descend_cases, returns="params, losses", call=call_descend),
]
