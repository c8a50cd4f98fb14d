"""Calling an answer on an exercise's cases. The same code runs in a kernel and in the sandbox."""

import copy
import io
import linecache
import sys
import traceback
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np

from autograder.evaluation.case_result import MAX_TEXT_LENGTH, CaseResult, Failure, sanitize_text
from autograder.evaluation.environment import use_standard_numerics
from autograder.evaluation.environment_errors import explain_environment_error
from autograder.evaluation.numerical_gradients import is_numerical_gradient
from autograder.evaluation.outputs import extract_outputs
from autograder.evaluation.removed_apis import is_notebook_frame, record_deprecations
from autograder.exercise import Exercise, Fault

MAX_EXCEPTION_LENGTH = 500


class BoundedStringIO(io.StringIO):
    """Keeps only the first `MAX_TEXT_LENGTH` characters, so that printing costs no memory."""

    def write(self, text: str) -> int:
        """Store as much of `text` as fits, and report all of it as written."""
        capacity = MAX_TEXT_LENGTH - self.tell()
        if capacity > 0:
            super().write(text[:capacity])
        return len(text)


def call_answer(exercise: Exercise, answer: Any, cases: list[dict[str, Any]]) -> list[CaseResult]:
    """Call `answer` on a copy of each case's inputs, under the exercise's constraints."""
    patched = [constraint.list_imported_functions() for constraint in exercise.forbid]
    module_count = len(sys.modules)
    results = [_run_case(exercise, answer, inputs) for inputs in cases]
    if patched != [constraint.list_imported_functions() for constraint in exercise.forbid]:
        return call_answer(exercise, answer, cases)  # the answer imported a constrained library
    has_fault = any(result.failure is Failure.FAULT for result in results)
    if exercise.forbid and has_fault and len(sys.modules) > module_count:
        return call_answer(exercise, answer, cases)  # a new module's internal calls were counted

    def compute_outputs(inputs: dict[str, Any]) -> dict[str, Any]:
        return _run_case(exercise, answer, inputs).outputs

    for constraint in exercise.forbid if results and results[0].outputs else ():
        with np.errstate(all="ignore"):
            if is_numerical_gradient(constraint, compute_outputs, cases[0], results[0].outputs):
                return [CaseResult(failure=Failure.FAULT, message=constraint.why) for _ in cases]
    return results


def convert_exception(error: BaseException) -> CaseResult:
    """Return the result of a call that raised `error`."""
    if is_stub_error(error):
        return CaseResult(failure=Failure.NOT_IMPLEMENTED)
    return CaseResult(
        failure=Failure.EXCEPTION,
        message=describe_exception(error),
        exception_type=type(error).__name__,
        review_reason=explain_environment_error(error),
    )


def is_stub_error(error: BaseException) -> bool:
    """Return whether `error` comes from nbgrader's `raise NotImplementedError()` stub."""
    return isinstance(error, NotImplementedError) and not error.args


def describe_exception(error: BaseException) -> str:
    """Format `error` with the innermost traceback line that is in the notebook's own code."""
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:MAX_EXCEPTION_LENGTH]
    notebook_frames = [
        (frame.f_code, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if is_notebook_frame(frame)
    ]
    if notebook_frames:
        code, line_number = notebook_frames[-1]
        line = linecache.getline(code.co_filename, line_number).strip()
        function = "" if code.co_name.startswith("<") else f" in `{code.co_name}`,"
        text += f"\nRaised{function} at line {line_number} of its cell: `{line}`"
    return sanitize_text(text)


def _run_case(exercise: Exercise, answer: Any, inputs: dict[str, Any]) -> CaseResult:
    arguments, stdout = copy.deepcopy(inputs), BoundedStringIO()
    deprecations: list[str] = []
    try:
        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(stdout))
            stack.enter_context(redirect_stderr(stdout))
            stack.enter_context(use_standard_numerics())
            stack.enter_context(record_deprecations(deprecations))
            for constraint in exercise.forbid:
                stack.enter_context(constraint.enforce(_count_elements(inputs)))
            if exercise.call:
                returned = exercise.call(answer, **arguments)
            else:
                returned = answer(*arguments.values())
        result = CaseResult(extract_outputs(returned, exercise.returns))
        for name in inputs:
            if name not in exercise.may_change and not _is_identical(inputs[name], arguments[name]):
                # Stored keys recognize known mistakes by this exact text.
                raise Fault(
                    f"Your code changed its argument `{name}` in place, and the caller still "
                    "needs it. `a += b` and `a[...] = b` change `a`; `a = a + b` makes a new array."
                )
    except Fault as fault:
        result = CaseResult(failure=Failure.FAULT, message=sanitize_text(str(fault)))
    except (Exception, SystemExit) as error:
        result = convert_exception(error)
    result.stdout = "" if stdout.closed else sanitize_text(stdout.getvalue())
    result.warnings = list(map(sanitize_text, deprecations))
    return result


def _count_elements(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return sum(map(_count_elements, value))
    return getattr(value, "size", 1)


def _is_identical(before: Any, after: Any) -> bool:
    if type(before) is not type(after):
        return False
    if isinstance(before, dict):
        return before.keys() == after.keys() and all(
            _is_identical(before[key], after[key]) for key in before
        )
    if isinstance(before, list):
        return len(before) == len(after) and all(map(_is_identical, before, after))
    if isinstance(before, np.ndarray):
        return before.shape == after.shape and before.tobytes() == after.tobytes()
    return before is after or before == after
