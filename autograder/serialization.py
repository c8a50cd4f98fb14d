"""JSON with NumPy arrays: the encoding of stored files and of messages from the sandbox."""

import base64
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

PLAIN_DTYPE_KINDS = "biufU"  # booleans, integers, floats and text: no objects that can run code


def encode_json(value: Any) -> str:
    """Encode JSON types and arrays of plain dtypes. Any other type raises TypeError."""
    return json.dumps(value, default=_encode_array)


def decode_json(text: str | bytes) -> Any:
    """Invert `encode_json`. Safe on untrusted input, which at worst raises an exception."""
    return json.loads(text, object_hook=_decode_array)


def _encode_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in PLAIN_DTYPE_KINDS:
        data = base64.b64encode(value.tobytes()).decode()
        return {"$array": data, "dtype": value.dtype.str, "shape": value.shape}
    raise TypeError(f"cannot serialize a {type(value).__name__}: use arrays, numbers and text")


def _decode_array(fields: dict[str, Any]) -> Any:
    if fields.keys() != {"$array", "dtype", "shape"}:
        return fields
    dtype = np.dtype(fields["dtype"])
    if dtype.kind not in PLAIN_DTYPE_KINDS:
        raise ValueError(f"cannot deserialize an array of dtype {dtype}")
    return np.frombuffer(base64.b64decode(fields["$array"]), dtype).reshape(fields["shape"]).copy()
