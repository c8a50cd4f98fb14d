import json

import numpy as np
import pytest

from autograder.serialization import decode_json, encode_json


@pytest.mark.parametrize(
    "array",
    [
        np.array([0.1, np.nan, -np.inf]),
        np.arange(6, dtype=np.float32).reshape(2, 3).T,
        np.array([1, 2], dtype=">i2"),
        np.array(True),
        np.array(["é", "text"]),
        np.empty((0, 3)),
    ],
    ids=["non-finite", "transposed", "big-endian", "scalar", "text", "empty"],
)
def test_array_round_trip(array):
    [decoded] = decode_json(encode_json({"arrays": [array]}))["arrays"]
    np.testing.assert_array_equal(decoded, array, strict=True)
    assert decoded.flags.writeable


def test_numpy_scalars_become_json_values():
    assert encode_json([np.int64(3), np.float32(0.5), np.True_]) == "[3, 0.5, true]"


@pytest.mark.parametrize("value", [np.array([None]), np.array([1j]), {1}, b"bytes"])
def test_other_types_are_not_encoded(value):
    with pytest.raises(TypeError, match=f"cannot serialize a {type(value).__name__}"):
        encode_json(value)


def test_object_array_is_not_decoded():
    with pytest.raises(ValueError, match="cannot deserialize an array of dtype object"):
        decode_json(json.dumps({"$array": "AAAAAAAAAAA=", "dtype": "O", "shape": [1]}))
