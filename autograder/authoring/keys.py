"""Generating a lesson's keys from its master, and rejecting checks that would score wrongly."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from autograder.authoring.master import Master, WrongAnswer
from autograder.errors import UserError
from autograder.evaluation.case_result import CaseResult, Failure
from autograder.evaluation.comparison import (
    apply_observer_to_all,
    find_wrong_outputs,
    matches_mistake,
)
from autograder.evaluation.formatting import format_text
from autograder.evaluation.key import ExerciseKey, KnownMistake, LessonKey
from autograder.evaluation.key_generation import generate_exercise_key
from autograder.exercise.cases import PUBLIC_SEED
from autograder.notebook.lesson import Notebook, Role, filter_by_role, parse_lesson

PRELOADED_PACKAGES = ("numpy", "torch", "matplotlib", "sympy", "labkit", "autograder.student")


@dataclass
class ClassKeys:
    """A lesson's keys for one class, and the modules that generating them imported."""

    public: LessonKey
    hidden: LessonKey
    preload_modules: list[str]


def generate_validated_key(master: Master, exercise: str, seed: int) -> ExerciseKey:
    """Generate the key of `exercise`, and check that the reference earns full credit on it."""
    answer = master.get_answer(exercise)
    key = generate_exercise_key(master.exercises[exercise], answer, master.namespace, seed)
    if not set(key.output_names) - set(key.required):
        raise UserError(f"{exercise} has no output that earns points.")
    if unknown := {*key.axes, *key.required} - set(key.output_names):
        names = ", ".join(key.output_names)
        raise UserError(f"{exercise} has no output {unknown.pop()}. It has: {names}.")
    if not (verdict := master.evaluate_answer(key)).passed:
        raise UserError(f"The reference fails its own check.\n{format_text(verdict)}")
    return key


def generate_hidden_key(master: Master, seed: int) -> LessonKey:
    """Generate the hidden cases of every exercise for a class's `seed`."""
    return LessonKey(
        {name: generate_validated_key(master, name, seed) for name in master.exercises}
    )


def generate_public_key(master: Master, blank_notebook: Notebook) -> LessonKey:
    """Generate the public cases and known mistakes. `blank_notebook` is the released notebook."""
    keys = {name: generate_validated_key(master, name, PUBLIC_SEED) for name in master.exercises}
    stubs = {
        c.exercise: c.source for c in filter_by_role(parse_lesson(blank_notebook), Role.ANSWER)
    }
    errors = []
    for name, key in keys.items():
        if master.evaluate_answer(key, stubs[name]).credit:
            errors.append(f"{name} earns points when it is unanswered.")
        other_stubs = (stub for other, stub in stubs.items() if other != name)
        if not master.evaluate_answer(key, *other_stubs).passed:
            errors.append(f"{name} is not independent: it fails when the others are unanswered.")
    for wrong in master.wrong_answers:
        key = keys[wrong.exercise]
        try:
            key.mistakes.append(_build_known_mistake(master, key, wrong))
        except UserError as error:
            errors.append(f"The mistake {wrong.exercise}/{wrong.name} {error}")
    if errors:
        raise UserError("\n".join(errors))
    return LessonKey(keys, master.path.name, blank_notebook)


def generate_class_keys(directory: Path, blank_notebook: Notebook, seed: int) -> ClassKeys:
    """Generate both keys. Call it in a new process, since the module list is from `sys.modules`."""
    master = Master(directory)
    public, hidden = generate_public_key(master, blank_notebook), generate_hidden_key(master, seed)
    prefixes = tuple(f"{package}." for package in PRELOADED_PACKAGES)
    modules = [name for name in sys.modules if f"{name}.".startswith(prefixes)]
    return ClassKeys(public, hidden, modules)


def _build_known_mistake(master: Master, key: ExerciseKey, wrong: WrongAnswer) -> KnownMistake:
    """Record the results of `wrong`, or raise UserError if they cannot identify it."""
    observe = master.exercises[key.name].observe
    results = apply_observer_to_all(key, master.run_cases(key, wrong.source), observe)
    recorded = []
    for case, result in zip(key.cases, results, strict=True):
        wrong_outputs = [] if result.failure else find_wrong_outputs(case, result, key)
        if any(name not in result.outputs for name in wrong_outputs):
            raise UserError("omits an output, which the general diagnosis already reports.")
        outputs = {name: result.outputs[name] for name in wrong_outputs}
        message = result.message if result.failure is Failure.FAULT else ""
        recorded.append(CaseResult(outputs, result.failure, message))
    if not any(result.failure or result.outputs for result in recorded):
        raise UserError("is not caught by the cases.")
    if not any(map(_is_distinctive, recorded)):
        cause = next((result.message for result in results if result.failure), "one boolean")
        raise UserError(f"gives no wrong values to identify it by, only: {cause}")
    for other in key.mistakes:
        if other.hint != wrong.hint and matches_mistake(other, results, key):
            raise UserError(f"is indistinguishable from {other.name}, which has another hint.")
    return KnownMistake(wrong.name, wrong.hint, recorded)


def _is_distinctive(result: CaseResult) -> bool:
    """An exception or a single wrong boolean has too many possible causes to identify one."""
    arrays = result.outputs.values()
    return result.failure is Failure.FAULT or any(a.dtype != np.bool_ or a.size > 1 for a in arrays)
