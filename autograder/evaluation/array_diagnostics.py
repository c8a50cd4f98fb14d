"""Describing how one output array differs from the expected array."""

from typing import Any

import numpy as np

from autograder.evaluation.comparison import (
    compare_elementwise,
    has_lower_precision,
    is_text,
    matches_expected,
)
from autograder.evaluation.key import ExerciseKey
from autograder.evaluation.verdict import ArrayDiff
from autograder.exercise.cases import BATCH_AXIS, TIME_AXIS
from autograder.serialization import Array

DIFF_ROWS, DIFF_COLUMNS = 5, 6
MIN_DISTINCT_VALUES = 3  # with fewer, a sign or scale pattern is likely to be a coincidence


def describe_mismatch(name: str, actual: Array | None, expected: Array, key: ExerciseKey) -> str:
    """Describe the output `name`: a wrong type or shape, a value pattern, or where it is wrong."""
    if actual is None:
        return "missing, or not an array of numbers"
    if is_text(actual) != is_text(expected):
        return "should be text" if is_text(expected) else "should be numbers, not text"
    if actual.shape != expected.shape:
        is_transposed = actual.ndim > 1 and matches_expected(actual.T, expected, key)
        shapes = f"shape {actual.shape}, expected {expected.shape}"
        return f"transposed: {shapes}" if is_transposed else shapes
    if expected.dtype.kind == "f":
        if has_lower_precision(actual, expected) or (actual.dtype.kind != "f" and expected.ndim):
            return f"dtype {actual.dtype}, expected {expected.dtype}"
        if pattern := _detect_value_pattern(actual, expected, key):
            return pattern
    if expected.ndim == 0:
        return f"got {_format_value(actual)}, expected {_format_value(expected)}"
    mismatches = ~compare_elementwise(actual, expected, key)
    summary = f"{np.count_nonzero(mismatches)} of {mismatches.size} values wrong"
    return "; ".join([summary, *_locate_mismatches(mismatches, key.axes.get(name, "").split())])


def build_diff(
    name: str, actual: Array | None, expected: Array, key: ExerciseKey
) -> ArrayDiff | None:
    """Slice both arrays around the first non-finite wrong value, or else the first wrong value."""
    if actual is None or actual.shape != expected.shape or is_text(actual) != is_text(expected):
        return None
    mismatches = ~compare_elementwise(actual, expected, key)
    if expected.ndim == 0 or not mismatches.any():
        return None
    non_finite = mismatches & ~np.isfinite(actual) if actual.dtype.kind == "f" else mismatches
    first = [int(index) for index in np.argwhere(non_finite if non_finite.any() else mismatches)[0]]
    lengths = (DIFF_ROWS, DIFF_COLUMNS)[-expected.ndim :]
    leading_indices, slices = first[:-2], []
    for index, length, size in zip(first[-2:], lengths, expected.shape[-2:], strict=True):
        start = max(0, index - length + 1)
        slices.append(slice(start, min(start + length, size)))
    window: Any = (*leading_indices, *slices)
    subscript = ", ".join([*map(str, leading_indices), *(f"{s.start}:{s.stop}" for s in slices)])

    def format_window(array: Array) -> list[list[str]]:
        return [[_format_value(value, 4) for value in row] for row in np.atleast_2d(array[window])]

    return ArrayDiff(
        label=f"{name}[{subscript}]",
        expected=format_window(expected),
        actual=format_window(actual),
        mismatches=np.atleast_2d(mismatches[window]).tolist(),
    )


def _detect_value_pattern(actual: Array, expected: Array, key: ExerciseKey) -> str | None:
    is_finite = np.isfinite(expected)
    if np.isnan(actual[is_finite]).any():
        return "contains NaN: look for an overflow, 0/0, the log of 0 or a NaN in the input"
    if np.isinf(actual[is_finite]).any():
        return "contains infinity: look for an overflow or a division by 0"
    if not is_finite.all() or len(np.unique(expected)) < MIN_DISTINCT_VALUES:
        return None
    if not actual.any():
        return "all zeros"
    if matches_expected(-actual, expected, key):
        return "the expected values with the wrong sign"
    if actual.ndim > 1 and matches_expected(np.swapaxes(actual, -1, -2), expected, key):
        return "the expected values, transposed"
    with np.errstate(all="ignore"):
        factor = np.vdot(actual, expected) / np.vdot(expected, expected)
        if factor and matches_expected(actual / factor, expected, key):
            return f"{factor:.6g} times the expected values"
    if np.allclose(actual, expected, rtol=1e-4, atol=0):
        return "close, but beyond rounding error: look for float32 or an added constant"
    return None


def _locate_mismatches(mismatches: Array, axis_labels: list[str]) -> list[str]:
    if len(axis_labels) != mismatches.ndim:
        return []
    locations = []
    for axis, label in enumerate(axis_labels):
        is_wrong = np.array([section.any() for section in np.moveaxis(mismatches, axis, 0)])
        indices = np.flatnonzero(is_wrong)
        if "|" in label:
            blocks = label.split("|")
            sections = zip(blocks, np.array_split(is_wrong, len(blocks)), strict=True)
            wrong_blocks = [block for block, section in sections if section.any()]
            if len(wrong_blocks) < len(blocks):
                locations.append(f"only in block {', '.join(wrong_blocks)}")
        elif label == TIME_AXIS and len(is_wrong) > 1:
            if is_wrong[0] and not is_wrong[-1]:
                locations.append(f"correct after time index {indices[-1]}, wrong there and before")
            else:
                locations.append(f"first wrong at time index {indices[0]}")
        elif label == BATCH_AXIS and not is_wrong.all():
            locations.append(f"only in batch row {', '.join(map(str, indices))}")
    return locations


def _format_value(value: Array, digits: int = 9) -> str:
    return f"{value:.{digits}g}" if value.dtype.kind == "f" else str(value)[:60]
