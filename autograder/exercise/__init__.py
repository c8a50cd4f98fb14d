"""The API for writing a lesson's checks.py. docs/authoring.md is the guide."""

from autograder.exercise.cases import Case, Cases, Draw, Sizes
from autograder.exercise.constraints import Fault, Forbid
from autograder.exercise.gradients import finite_differences
from autograder.exercise.spec import Answer, Exercise, Reference
from autograder.serialization import Array

__all__ = [
    "Answer",
    "Array",
    "Case",
    "Cases",
    "Draw",
    "Exercise",
    "Fault",
    "Forbid",
    "Reference",
    "Sizes",
    "finite_differences",
]
