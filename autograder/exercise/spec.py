"""The specification of an exercise, and loading a lesson's exercises from checks.py."""

import sys
import types
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from autograder.exercise.cases import Case, Draw
from autograder.exercise.constraints import Forbid

CHECKS_FILE = "checks.py"

Answer = Callable[..., Any]
Reference = Any  # the names that the master's cells define, as attributes


@dataclass(frozen=True)
class Exercise:
    """An exercise's test cases, how its answer is called, and what counts as correct."""

    name: str
    cases: Callable[[Draw], Iterable[Case]]
    # Names of the return values, as in "dx, grads". A dict gives one output per entry.
    # Empty means that the answer returns a dict, whose keys are the names.
    returns: str = ""
    # call(answer, **inputs) invokes the answer. By default the inputs are passed positionally.
    call: Callable[..., Any] | None = None
    # expected(ref, **inputs) computes the expected values. By default the reference cell does.
    expected: Callable[..., Any] | None = None
    # observe(outputs, **inputs) maps the outputs to a dict of properties, which are compared
    # instead. It runs outside the sandbox, and the key then holds none of the reference's outputs.
    observe: Callable[..., dict[str, Any]] | None = None
    # Axis labels of each output, as in {"hs": "N T H", "dW": "f|i|g|o K"}, to locate an error.
    axes: dict[str, str] = field(default_factory=dict)
    # Outputs that earn no points, but must be correct for the others to earn any.
    required: tuple[str, ...] = ()
    forbid: tuple[Forbid, ...] = ()
    # Inputs that the answer may modify in place.
    may_change: tuple[str, ...] = ()
    # For a backward pass: the exercise that it differentiates.
    forward: str | None = None
    # A value is correct within atol + rtol * |expected|.
    rtol: float = 1e-7
    atol: float = 1e-8


def load_exercises(checks_source: str) -> dict[str, Exercise]:
    """Execute the text of a checks.py, and return its `EXERCISES` by name."""
    module = sys.modules["checks"] = types.ModuleType("checks")
    exec(compile(checks_source, CHECKS_FILE, "exec"), vars(module))
    return {exercise.name: exercise for exercise in module.EXERCISES}
