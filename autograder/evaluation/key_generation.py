"""Generating an exercise's key by running a notebook's functions on the exercise's cases."""

import copy
import itertools
from types import SimpleNamespace
from typing import Any

from autograder.errors import UserError
from autograder.evaluation.comparison import apply_observer, find_wrong_outputs_in_any_case
from autograder.evaluation.environment import use_standard_numerics
from autograder.evaluation.invocation import call_answer
from autograder.evaluation.key import ExerciseKey, KeyCase
from autograder.evaluation.outputs import extract_outputs
from autograder.exercise import Draw, Exercise
from autograder.exercise.cases import PUBLIC_SEED
from autograder.serialization import decode_json, encode_json


def generate_exercise_key(
    exercise: Exercise,
    answer: Any,
    namespace: dict[str, Any],
    seed: int,
    max_cases: int | None = None,
) -> ExerciseKey:
    """Generate the cases for `seed`, with `answer` and `namespace` as the reference."""
    ref = SimpleNamespace(**{name: v for name, v in namespace.items() if isinstance(name, str)})
    cases = []
    with use_standard_numerics():
        for case in itertools.islice(exercise.cases(Draw(seed, exercise.name, ref)), max_cases):
            inputs = decode_json(encode_json(case.inputs))  # exactly as a stored key returns them
            if exercise.expected:
                values = exercise.expected(ref, **copy.deepcopy(inputs))
                expected = extract_outputs(values, "" if exercise.observe else exercise.returns)
            else:
                [result] = call_answer(exercise, answer, [inputs])
                result = apply_observer(result, inputs, exercise.observe)
                if result.failure:
                    raise UserError(f"{exercise.name}: the reference fails. {result.message}")
                expected = result.outputs
            cases.append(KeyCase(case.sizes.label, case.sizes.by_letter, inputs, expected))
    return ExerciseKey(
        name=exercise.name,
        cases=cases,
        rtol=exercise.rtol,
        atol=exercise.atol,
        axes=exercise.axes,
        required=list(exercise.required),
        has_observer=exercise.observe is not None,
        forward=exercise.forward,
    )


def matches_own_forward(exercise: Exercise, answer: Any, namespace: dict[str, Any]) -> bool:
    """Return whether the backward pass `answer` differentiates the forward pass in `namespace`."""
    try:
        key = generate_exercise_key(exercise, answer, namespace, PUBLIC_SEED, max_cases=1)
    except (Exception, SystemExit):  # the student's forward pass raised
        return False
    return not find_wrong_outputs_in_any_case(key, call_answer(exercise, answer, key.inputs))
