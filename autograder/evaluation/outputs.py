"""Converting an answer's return value to named NumPy arrays.

Stored keys recognize known mistakes by the exact text of a Fault, so the messages must not change.
"""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from autograder.exercise import Fault
from autograder.serialization import PLAIN_DTYPE_KINDS, Array

MAX_OUTPUT_BYTES = 2_000_000


def extract_outputs(returned: Any, returns: str) -> dict[str, Array]:
    """Name the values in `returned` by `Exercise.returns`. Non-array values are omitted."""
    if returned is None:
        raise Fault("Your function returned None. Does it end with `return`?")
    names = [name.strip() for name in returns.split(",")]
    if len(names) == 1:
        values = [returned]
    elif getattr(returned, "shape", None) == (len(names),) or (
        isinstance(returned, tuple | list) and len(returned) == len(names)
    ):
        values = list(returned)
    else:
        actual = len(returned) if isinstance(returned, tuple) else f"one {type(returned).__name__}"
        raise Fault(f"Return {len(names)} values, `{returns}`. Your function returned {actual}.")
    outputs: dict[str, Array] = {}
    for name, value in zip(names, values, strict=True):
        if name != "_":
            _add_output(outputs, name, value)
    return outputs


def _add_output(outputs: dict[str, Array], name: str, value: Any) -> None:
    if isinstance(value, Mapping):
        for key, entry in value.items():
            _add_output(outputs, f'{name}["{key}"]' if name else str(key), entry)
        return
    try:
        array = np.array(_convert_tensors(name, value))
    except (ValueError, TypeError):
        return
    if array.nbytes > MAX_OUTPUT_BYTES:
        raise Fault(f"`{name}` has shape {array.shape}, far larger than anything asked for.")
    if array.dtype.kind == "c" and not array.imag.any():
        array = array.real  # `np.linalg.eig` returned real eigenvalues as floats in NumPy 2.0
    if array.dtype.kind in PLAIN_DTYPE_KINDS:
        outputs[name] = array


def _convert_tensors(name: str, value: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        if value.device.type != "cpu":
            raise Fault(
                f"`{name}` is on the device {value.device.type}, but the inputs were on the CPU. "
                "Let the inputs decide the device."
            )
        return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    if isinstance(value, list | tuple):
        return [_convert_tensors(name, entry) for entry in value]
    return value
