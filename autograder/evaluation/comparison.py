"""Comparing an answer's results with the expected outputs, and with known mistakes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.evaluation.case_result import CaseResult, Failure
from autograder.evaluation.key import ExerciseKey, KeyCase, KnownMistake
from autograder.evaluation.outputs import extract_outputs
from autograder.exercise import Fault
from autograder.serialization import Array

Observer = Callable[..., dict[str, Any]]


def apply_observer(
    result: CaseResult, inputs: dict[str, Any], observe: Observer | None
) -> CaseResult:
    """Replace the outputs of `result` with the properties that `Exercise.observe` computes."""
    if observe is None or result.failure:
        return result
    try:
        with np.errstate(all="ignore"):
            properties = extract_outputs(observe(result.outputs, **inputs), "")
        return CaseResult(properties, stdout=result.stdout)
    except Fault as fault:
        message = str(fault)
    except Exception as error:  # the outputs can have any shape and dtype
        message = f"What you returned cannot be used as asked. {type(error).__name__}: {error}"
    return CaseResult(failure=Failure.FAULT, message=message, stdout=result.stdout)


def apply_observer_to_all(
    key: ExerciseKey, results: list[CaseResult], observe: Observer | None
) -> list[CaseResult]:
    """Call `apply_observer` on the result of each case of `key`."""
    pairs = zip(key.cases, results, strict=True)
    return [apply_observer(result, case.inputs, observe) for case, result in pairs]


def is_text(array: Array) -> bool:
    """Return whether `array` holds strings."""
    return array.dtype.kind == "U"


def has_lower_precision(actual: Array, expected: Array) -> bool:
    """Return whether both arrays are floating point and `actual` has the smaller dtype."""
    are_floats = actual.dtype.kind == expected.dtype.kind == "f"
    return are_floats and actual.dtype.itemsize < expected.dtype.itemsize


def compare_elementwise(actual: Array, expected: Array, key: ExerciseKey) -> Array:
    """Return the mask of elements within the tolerances of `key`. The shapes must be equal."""
    if expected.dtype.kind != "f":
        return np.asarray(actual == expected)
    with np.errstate(all="ignore"):
        is_close = np.abs(actual - expected) <= key.atol + key.rtol * np.abs(expected)
    if np.isfinite(expected).all():
        return np.asarray(is_close)
    both_nan = np.isnan(actual) & np.isnan(expected)
    return np.where(np.isfinite(expected), is_close, (actual == expected) | both_nan)


def matches_expected(actual: Array | None, expected: Array, key: ExerciseKey) -> bool:
    """Return whether `actual` has the expected shape, precision and values."""
    if actual is None or actual.shape != expected.shape:
        return False
    if expected.size == 0:
        return True
    if is_text(actual) != is_text(expected) or has_lower_precision(actual, expected):
        return False
    return bool(compare_elementwise(actual, expected, key).all())


def find_wrong_outputs(case: KeyCase, result: CaseResult, key: ExerciseKey) -> list[str]:
    """Return the names of the outputs that are wrong in one case; all of them after a failure."""
    return [
        name
        for name, expected in case.expected.items()
        if result.failure or not matches_expected(result.outputs.get(name), expected, key)
    ]


def find_wrong_outputs_in_any_case(key: ExerciseKey, results: list[CaseResult]) -> set[str]:
    """Return the names of the outputs that are wrong in at least one case."""
    pairs = zip(key.cases, results, strict=True)
    return {name for case, result in pairs for name in find_wrong_outputs(case, result, key)}


def matches_mistake(mistake: KnownMistake, results: list[CaseResult], key: ExerciseKey) -> bool:
    """Return whether `results` equal those of `mistake` in every output of every case."""
    for case, known, result in zip(key.cases, mistake.results, results, strict=True):
        if known.failure is not result.failure:
            return False
        if known.failure is Failure.FAULT and known.message != result.message:
            return False
        if known.failure:
            continue
        for name, expected in case.expected.items():
            if not matches_expected(
                result.outputs.get(name), known.outputs.get(name, expected), key
            ):
                return False
    return True
