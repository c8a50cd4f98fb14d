"""Lesson 12's checks. Most answers are judged on both their outputs and their gradients."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from autograder.exercise import Answer, Array, Case, Cases, Draw, Exercise, Fault, Sizes
from labkit.simulated import call_on_gpu

Arrays = dict[str, Array]
Outputs = dict[str, Tensor]
Pair = tuple[Tensor, Tensor]

LONG_STEP_COUNT = 4096
INPUT_PERIOD = 13  # a long case repeats this many drawn steps, which keeps the key small
OUTPUT_STRIDE = 195  # subsamples a long case's outputs, keeping the first and last steps
MAX_OPERATIONS = 1000


def make_leaf_tensors(arrays: Arrays) -> Outputs:
    """Wrap each array, without copying it, in a tensor that requires a gradient."""
    return {name: torch.from_numpy(array).requires_grad_() for name, array in arrays.items()}


def validate_outputs(result: Any, names: str, shape: tuple[int, ...]) -> Outputs:
    """Check that `result` has one tensor of `shape` per entry of `names`, and key it by name."""
    expected_names = names.split(", ")
    values = [result] if len(expected_names) == 1 else result
    if not isinstance(values, tuple | list) or len(values) != len(expected_names):
        raise Fault(f"Return {len(expected_names)} values: `{names}`.")
    for name, value in zip(expected_names, values, strict=True):
        if not isinstance(value, Tensor):
            raise Fault(f"`{name}` should be a tensor, but its type is {type(value).__name__}.")
        if value.shape != shape:
            raise Fault(f"`{name}` should have shape {shape}, but it has {tuple(value.shape)}.")
    return dict(zip(expected_names, values, strict=True))


def compute_gradients(outputs: Outputs, wrt: Outputs) -> Outputs:
    """Differentiate a weighted sum of `outputs`, with a different weight for every element."""
    for name, value in outputs.items():
        if not value.requires_grad:
            raise Fault(
                f"No gradient can flow back from `{name}`. It is detached from the graph: look "
                "for `detach`, `.data`, `no_grad`, NumPy, or `torch.tensor` around a result."
            )
    values = torch.cat([value.flatten() for value in outputs.values()])
    loss = (values * torch.arange(len(values), dtype=values.dtype).cos()).sum()
    try:
        grads = torch.autograd.grad(loss, list(wrt.values()), materialize_grads=True)
    except RuntimeError as error:
        if "inplace operation" not in str(error):
            raise
        raise Fault(
            "Your code overwrites a tensor that autograd saved for the backward pass. Look for "
            "`+=`, `*=` or an assignment into a slice, and build a new tensor instead."
        ) from error
    return {f"d{name}": grad for name, grad in zip(wrt, grads, strict=True)}


def tile_inputs(inputs: Outputs, steps: int) -> list[Tensor]:
    """Return the inputs, with each (N, T, H) tensor tiled along time to length `steps`."""
    return [v[:, torch.arange(steps) % v.shape[1]] if v.ndim == 3 else v for v in inputs.values()]


def subsample_outputs(outputs: Outputs) -> Outputs:
    """Keep every OUTPUT_STRIDE-th step of a long case's outputs. Others are unchanged."""
    return {
        n: v[:, ::OUTPUT_STRIDE] if v.shape[1] == LONG_STEP_COUNT else v for n, v in outputs.items()
    }


def make_long_sizes() -> Sizes:
    """Return the long case's sizes, with a label that explains the subsampling."""
    label = f"a long sequence, shown at every {OUTPUT_STRIDE}th step"
    return Sizes(label, N=1, T=LONG_STEP_COUNT, H=2)


def generate_cell_terms_cases(blocks: str, draw: Draw) -> Cases:
    """Yield parameters for each letter of `blocks`. The minLSTM also gets saturated gates."""

    def make_params(D: int, H: int) -> Arrays:
        weights = {f"W_{block}": draw.normal(H, D) for block in blocks}
        return weights | {f"b_{block}": draw.normal(H) for block in blocks}

    for size in draw.sizes("NTDH"):
        yield Case(size, xs=draw.normal(size.N, size.T, size.D), params=make_params(size.D, size.H))
    if "f" in blocks:
        saturated_params = make_params(2, 4)
        saturated_params["b_f"] += [-980, -980, 0, -40]
        saturated_params["b_i"] += [-980, 0, -980, -40]
        yield Case("gates saturated near zero", xs=draw.normal(2, 3, 2), params=saturated_params)


def call_cell_terms(answer: Answer, xs: Array, params: Arrays) -> Outputs:
    """Return m, u and dxs, for `min_gru_terms` and `min_lstm_terms`."""
    inputs = make_leaf_tensors({"xs": xs})
    result = answer(inputs["xs"], make_leaf_tensors(params))
    outputs = validate_outputs(result, "m, u", (*xs.shape[:2], len(params["b_h"])))
    return outputs | compute_gradients(outputs, inputs)


def generate_states_cases(multiplier_name: str, increment_name: str, draw: Draw) -> Cases:
    """Yield inputs for `serial_states` or `apply_prefixes`, keyed by their parameter names."""
    for size in draw.sizes("NTH"):
        shape = size.N, size.T, size.H
        inputs = {
            multiplier_name: draw.rng.uniform(-1, 1, shape),
            increment_name: draw.normal(*shape),
        }
        yield Case(size, inputs=inputs | {"h0": draw.normal(size.N, size.H)})


def call_states(answer: Answer, inputs: Arrays) -> Outputs:
    """Run on the simulated GPU, and return hs and the gradient for each input."""
    leaf_tensors = make_leaf_tensors(inputs)
    result = call_on_gpu(answer, *leaf_tensors.values())
    outputs = validate_outputs(result, "hs", next(iter(inputs.values())).shape)
    return outputs | compute_gradients(outputs, leaf_tensors)


def generate_combine_cases(draw: Draw) -> Cases:
    """Yield two (m, u) pairs, each stacked on axis 0."""
    for size in draw.sizes("NTH"):
        earlier, later = draw.normal(2, 2, size.N, size.T, size.H)
        yield Case(size, earlier=earlier, later=later)


def call_combine(answer: Answer, earlier: Array, later: Array) -> Outputs:
    """Unstack each array into a tuple (m, u) of tensors."""
    pairs = [tuple(map(torch.from_numpy, pair)) for pair in (earlier, later)]
    return validate_outputs(answer(*pairs), "m, u", earlier.shape[1:])


class CountingOp:
    """An associative, non-commutative op that differs from `combine`, so a scan must call it."""

    def __init__(self, power: float, steps: int) -> None:
        self.power, self.steps, self.call_count = power, steps, 0

    def __call__(self, earlier: Pair, later: Pair) -> Pair:
        self.call_count += 1
        self.enforce_call_limit()
        (m_1, u_1), (m_2, u_2) = earlier, later
        return m_1 * m_2, u_1 + m_1**self.power * u_2

    def enforce_call_limit(self) -> None:
        """Raise a Fault if the call count exceeds a bound logarithmic in `steps`."""
        limit = 2 * math.ceil(math.log2(self.steps)) + 2
        if self.call_count > limit:
            raise Fault(
                f"For T = {self.steps} you call `op` more than {limit} times. One call can "
                "combine many positions at once, and a scan needs only about log₂ T calls."
            )


def generate_scan_cases(draw: Draw) -> Cases:
    """Yield lengths that are and are not powers of two, up to LONG_STEP_COUNT."""

    def make_case(size: Sizes, drawn_steps: int) -> Case:
        # With multipliers near 1, even the earliest step contributes measurably to the result.
        shape = size.N, drawn_steps, size.H
        inputs = {"m": np.exp(draw.normal(*shape, scale=1 / size.T)), "u": draw.normal(*shape)}
        return Case(size, inputs=inputs, steps=size.T, power=draw.rng.uniform(1.5, 2.5))

    for size in draw.sizes("NTH"):
        yield make_case(size, size.T)
    for steps in (2, 8, 17, int(draw.rng.integers(35, 48))):
        yield make_case(Sizes(f"{steps} steps", N=1, T=steps, H=2), steps)
    yield make_case(make_long_sizes(), INPUT_PERIOD)


def call_scan(answer: Answer, inputs: Arrays, steps: int, power: float) -> Outputs:
    """Scan with a `CountingOp` on the simulated GPU. Return M, U and the input gradients."""
    leaf_tensors, op = make_leaf_tensors(inputs), CountingOp(power, steps)
    m, u = tile_inputs(leaf_tensors, steps)
    before = torch.stack([m, u])
    outputs = validate_outputs(call_on_gpu(answer, op, m, u), "M, U", tuple(before.shape[1:]))
    op.enforce_call_limit()
    if steps > 1 and not op.call_count:
        raise Fault("Your scan never calls `op`. It must work for any associative function.")
    require_unchanged(before, m, u)
    return subsample_outputs(outputs) | compute_gradients(outputs, leaf_tensors)


def require_unchanged(before: Tensor, *after: Tensor) -> None:
    """Raise a Fault unless the tensors `after` equal `before`, their stacked copy."""
    if not torch.equal(before, torch.stack(after)):
        raise Fault("Your code modified an argument in place, and the caller still needs it.")


class OperationCounter(TorchFunctionMode):
    """Counts torch calls, to reject a Python loop over time."""

    operation_count = 0

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.operation_count += 1
        self.enforce_operation_limit()
        return func(*args, **(kwargs or {}))

    def enforce_operation_limit(self) -> None:
        """Raise a Fault if the count exceeds MAX_OPERATIONS."""
        if self.operation_count > MAX_OPERATIONS:
            raise Fault(
                f"Your code runs more than {MAX_OPERATIONS:,} PyTorch operations, as a loop over "
                "time does. Vectorize over the time axis."
            )


def generate_log_states_cases(draw: Draw) -> Cases:
    """Yield decaying multipliers, whose cumulative product underflows in the long case."""
    for size in (*draw.sizes("NTH"), make_long_sizes()):
        shape = size.N, min(size.T, INPUT_PERIOD), size.H
        inputs = {
            "log_m": -draw.rng.uniform(0.1, 1, shape),
            "log_u": draw.normal(*shape),
            "log_h0": draw.normal(size.N, size.H),
        }
        yield Case(size, inputs=inputs, steps=size.T)


def call_log_states(answer: Answer, inputs: Arrays, steps: int) -> Outputs:
    """Run under an operation limit, and return hs and the gradient for each input."""
    leaf_tensors = make_leaf_tensors(inputs)
    log_m, log_u, log_h0 = tile_inputs(leaf_tensors, steps)
    before = torch.stack([log_m, log_u])
    with OperationCounter() as counter:
        result = answer(log_m, log_u, log_h0)
    counter.enforce_operation_limit()
    require_unchanged(before, log_m, log_u)
    outputs = validate_outputs(result, "hs", tuple(log_m.shape))
    subsampled = subsample_outputs(outputs)
    return subsampled | compute_gradients(subsampled, leaf_tensors)


def generate_ssm_terms_cases(draw: Draw) -> Cases:
    """Yield ordinary decay rates, and tiny ones that expose catastrophic cancellation."""

    def make_case(size: Sizes, scale: Any) -> Case:
        shape = size.N, size.T, size.H
        v, delta = draw.normal(*shape), draw.rng.uniform(0.1, 2, shape)
        return Case(size, v=v, delta=delta, rate=scale * draw.rng.uniform(1, 3, size.H))

    for size in draw.sizes("NTH"):
        yield make_case(size, 0.5)
    # No rate lies between 1e-19 and 1e-4: there 1 - exp(-x) amplifies the rounding error of exp,
    # which differs between processors.
    yield make_case(Sizes("tiny decay rates", N=2, T=4, H=3), np.array([1e-22, 1e-19, 1e-4]))


def call_ssm_terms(answer: Answer, v: Array, delta: Array, rate: Array) -> Outputs:
    """Return m, u and the gradients for `v` and `delta`. `rate` is a constant."""
    leaf_tensors = make_leaf_tensors({"v": v, "delta": delta})
    result = answer(*leaf_tensors.values(), torch.from_numpy(rate))
    outputs = validate_outputs(result, "m, u", v.shape)
    return outputs | compute_gradients(outputs, leaf_tensors)


def make_sequence_axes(*outputs: str) -> dict[str, str]:
    """Label each of `outputs` with the axes N, T and H."""
    return dict.fromkeys(outputs, "N T H")


CELL_AXES = make_sequence_axes("m", "u") | {"dxs": "N T D"}

EXERCISES = [
    Exercise(
        "min_gru_terms",
        partial(generate_cell_terms_cases, "zh"),
        call=call_cell_terms,
        axes=CELL_AXES,
    ),
    Exercise(
        "min_lstm_terms",
        partial(generate_cell_terms_cases, "fih"),
        call=call_cell_terms,
        axes=CELL_AXES,
    ),
    Exercise(
        "serial_states",
        partial(generate_states_cases, "m", "u"),
        call=call_states,
        axes=make_sequence_axes("hs", "dm", "du"),
    ),
    Exercise("combine", generate_combine_cases, call=call_combine),
    Exercise(
        "scan", generate_scan_cases, call=call_scan, axes=make_sequence_axes("M", "U", "dm", "du")
    ),
    Exercise(
        "apply_prefixes",
        partial(generate_states_cases, "M", "U"),
        call=call_states,
        axes=make_sequence_axes("hs", "dM", "dU"),
    ),
    Exercise(
        "log_states",
        generate_log_states_cases,
        call=call_log_states,
        axes=make_sequence_axes("hs", "dlog_m", "dlog_u"),
    ),
    Exercise(
        "ssm_terms",
        generate_ssm_terms_cases,
        call=call_ssm_terms,
        axes=make_sequence_axes("m", "u", "dv", "ddelta"),
    ),
]
