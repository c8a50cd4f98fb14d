"""Recognizing an answer that estimates a gradient by finite differences, by calling it again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.exercise.constraints import Forbid, get_notebook_namespace, patch_aliases
from autograder.serialization import Array

HUGE_GRADIENT = 1e30  # in float64, a sum that contains it absorbs every ordinary term
HUGE_OFFSET = 1e30  # absorbs every step of a finite difference
MIN_CHANGE = 1e-6  # above any rounding residue

Arrays = dict[str, Array]
Call = Callable[[dict[str, Any]], Arrays]


def is_numerical_gradient(
    constraint: Forbid, call: Call, inputs: dict[str, Any], outputs: Arrays
) -> bool:
    """Return whether `outputs`, which are `call(inputs)`, come from finite differences."""
    upstream = (name for name in constraint.upstream_gradients if name in inputs)
    if (name := next(upstream, None)) and _has_cancellation(call, inputs, outputs, name):
        return True
    logits = (name for name in constraint.logits if name in inputs)
    if any(_is_zero_with_offset(call, inputs, outputs, name) for name in logits):
        return True
    helpers = filter(callable, map(get_notebook_namespace().get, constraint.helpers))
    return any(_depends_on_helper(call, inputs, outputs, helper) for helper in helpers)


def _has_cancellation(call: Call, inputs: dict[str, Any], outputs: Arrays, name: str) -> bool:
    """Make one element of the upstream gradient `name` huge.

    An analytic gradient keeps each element that does not depend on that one. A difference of two
    losses loses it to rounding and gives exactly 0, however the difference is coded.
    """
    upstream = np.array(inputs[name])
    upstream.flat[:1] = HUGE_GRADIENT
    pairs = _pair_outputs(outputs, call(inputs | {name: upstream}))
    return any(np.any((probed == 0) & (np.abs(actual) > MIN_CHANGE)) for actual, probed in pairs)


def _is_zero_with_offset(call: Call, inputs: dict[str, Any], outputs: Arrays, name: str) -> bool:
    """Add a huge offset to the logits `name`, so that all of them round to one value.

    The analytic gradient of a softmax loss is then nonzero, and every finite difference is 0.
    """
    pairs = _pair_outputs(outputs, call(inputs | {name: inputs[name] + HUGE_OFFSET}))
    vanished = (actual for actual, probed in pairs if actual.ndim and not probed.any())
    # A wrong formula can vanish too, but the rows of a softmax loss's gradient sum to 0.
    return any(
        np.any(np.abs(actual) > MIN_CHANGE) and np.all(np.abs(actual.sum(axis=-1)) < MIN_CHANGE)
        for actual in vanished
    )


def _depends_on_helper(
    call: Call, inputs: dict[str, Any], outputs: Arrays, helper: Callable[..., Any]
) -> bool:
    """Distort the result of `helper`. An answer that only verifies itself with it is unaffected."""
    with patch_aliases(helper, lambda *args, **kwargs: helper(*args, **kwargs) + 1):
        pairs = _pair_outputs(outputs, call(inputs))
    return any(np.any(np.abs(probed - actual) > MIN_CHANGE) for actual, probed in pairs)


def _pair_outputs(outputs: Arrays, probed: Arrays) -> list[tuple[Array, Array]]:
    pairs = ((array, probed[name]) for name, array in outputs.items() if name in probed)
    return [(a, b) for a, b in pairs if a.shape == b.shape and a.dtype.kind == b.dtype.kind == "f"]
