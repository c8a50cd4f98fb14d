"""Numerical gradients: the expected values for a backward pass."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.serialization import Array

# The error is about STEP**4 from truncation and 1e-16 / STEP from rounding.
STEP = 2.0**-12
FIVE_POINT_STENCIL = {-2: 1 / 12, -1: -8 / 12, 1: 8 / 12, 2: -1 / 12}


def finite_differences(loss: Callable[[], Any], wrt: Array | dict[str, Array]) -> Any:
    """Return the gradient of `loss()` with respect to `wrt`, an array or a dict of arrays.

    `loss` must read `wrt`, which is perturbed in place and then restored.
    """
    if isinstance(wrt, dict):
        return {name: finite_differences(loss, array) for name, array in wrt.items()}

    def evaluate_loss(index: int, value: float) -> float:
        wrt.flat[index] = value
        return float(loss())

    derivatives = []
    for index, original in enumerate(wrt.flatten()):
        terms = (
            weight * evaluate_loss(index, original + offset * STEP)
            for offset, weight in FIVE_POINT_STENCIL.items()
        )
        derivatives.append(sum(terms) / STEP)
        wrt.flat[index] = original
    return np.reshape(derivatives, wrt.shape)
