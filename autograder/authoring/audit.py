"""Mutation testing of a lesson's checks: wrong answers must lose points, and correct ones not."""

import random
import signal
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from autograder.authoring.keys import generate_validated_key
from autograder.authoring.master import (
    AUDIT_FILE,
    Master,
    filter_graded_lessons,
    find_lesson_directories,
)
from autograder.authoring.mutation import generate_mutants
from autograder.authoring.process_pool import run_lesson_tasks
from autograder.evaluation.formatting import format_text
from autograder.evaluation.key import ExerciseKey
from autograder.evaluation.scoring import score_hidden_cases
from autograder.exercise.cases import PUBLIC_SEED

DEFAULT_SEED_COUNT = 20
QUICK_SEED_COUNT = 2
QUICK_MUTANTS_PER_EXERCISE = 12
MUTANT_CPU_SECONDS = 2
MUTANT_MEMORY_BYTES = 8 * 2**30


class MutantTimeout(BaseException):
    """Not an Exception, so that the code that calls a mutant does not catch it."""


@dataclass
class AuditResult:
    """What the audit of one lesson tried, and its failures."""

    lesson: str
    exercise_count: int
    mistake_count: int
    seed_count: int
    mutant_count: int = 0
    correct_answer_count: int = 0
    equivalent_mutants: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def audit_lessons(source_directory: Path, lessons: Sequence[str], quick: bool) -> list[AuditResult]:
    """Audit `lessons`, or all lessons. With `quick`, only a seeded sample of mutants and seeds."""
    directories = filter_graded_lessons(find_lesson_directories(source_directory, lessons))
    return list(run_lesson_tasks({d.name: partial(_audit_lesson, d, quick) for d in directories}))


def _audit_lesson(directory: Path, quick: bool) -> AuditResult:
    import resource

    def raise_timeout(*_: Any) -> None:
        raise MutantTimeout

    warnings.simplefilter("ignore", SyntaxWarning)  # mutants such as 1[0]
    signal.signal(signal.SIGPROF, raise_timeout)
    master = Master(directory)
    seed_count = master.read_toml(AUDIT_FILE).get("seeds", DEFAULT_SEED_COUNT)
    seed_count = QUICK_SEED_COUNT if quick else seed_count
    result = AuditResult(master.name, len(master.exercises), len(master.wrong_answers), seed_count)
    for name in master.exercises:
        seeds = range(PUBLIC_SEED, PUBLIC_SEED + seed_count + 1)
        public, *hidden = (generate_validated_key(master, name, seed) for seed in seeds)
        resource.setrlimit(resource.RLIMIT_DATA, (MUTANT_MEMORY_BYTES, MUTANT_MEMORY_BYTES))
        if not any(wrong.exercise == name for wrong in master.wrong_answers):
            result.failures.append(f"{name} has no known mistake")
        _audit_correct_answers(master, [public, *hidden], result)
        _audit_key_lookup(master, public, hidden[0], result)
        _audit_mutants(master, public, hidden[0], result, quick)
    return result


def _audit_correct_answers(master: Master, keys: list[ExerciseKey], result: AuditResult) -> None:
    name = keys[0].name
    entries = master.read_entries(AUDIT_FILE, "right", "how", "code")
    answers = [entry for entry in entries if entry["exercise"] == name]
    result.correct_answer_count += len(answers)
    if len(answers) < 2:
        result.failures.append(f"{name} needs two [[right]] answers in {AUDIT_FILE}")
    for answer in answers:
        verdicts = (master.evaluate_answer(key, answer["code"]) for key in keys)
        if failed := next((verdict for verdict in verdicts if not verdict.passed), None):
            result.failures.append(
                f"a correct answer ({answer['how']}) fails: {format_text(failed)}"
            )


def _audit_key_lookup(
    master: Master, public: ExerciseKey, hidden: ExerciseKey, result: AuditResult
) -> None:
    """Replaying the public outputs must earn no credit. An observed exercise's key has none."""
    if public.has_observer or len(public.cases) != len(hidden.cases):
        return
    verdict = score_hidden_cases(master.evaluate_answer(public), hidden, master.run_cases(public))
    if verdict.credit:
        names = ", ".join(o.name for o in verdict.outputs if o.correct and not o.required)
        result.failures.append(f"{public.name}: {names} can be looked up in the public key")


def _audit_mutants(
    master: Master, public: ExerciseKey, hidden: ExerciseKey, result: AuditResult, quick: bool
) -> None:
    name = public.name
    reasons = {
        change: entry["why"]
        for entry in master.read_entries(AUDIT_FILE, "equivalent", "changes", "why")
        if entry["exercise"] == name
        for change in entry["changes"]
    }
    mutants = generate_mutants(master.answers[name].source)
    if quick:
        mutants = random.Random(name).sample(mutants, min(QUICK_MUTANTS_PER_EXERCISE, len(mutants)))
    result.mutant_count += len(mutants)
    survivors = [m.change for m in mutants if _is_survivor(master, m.source, public, hidden)]
    for change in survivors:
        if change in reasons:
            result.equivalent_mutants.append(f"{name}: {change}\n    {reasons[change]}")
        else:
            result.failures.append(f"{name}: a mutant keeps full credit: {change}")
    if not quick:
        for change in reasons.keys() - survivors:
            result.failures.append(f"{name}: listed as equivalent, but did not survive: {change}")


def _is_survivor(master: Master, source: str, *keys: ExerciseKey) -> bool:
    signal.setitimer(signal.ITIMER_PROF, MUTANT_CPU_SECONDS)
    try:
        return all(master.evaluate_answer(key, source).passed for key in keys)
    except MutantTimeout:
        return False
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
