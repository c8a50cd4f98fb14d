"""An exercise with two outputs, and scoring a Python function as its answer."""

from autograder.evaluation.invocation import call_answer
from autograder.evaluation.key import KnownMistake
from autograder.evaluation.key_generation import generate_exercise_key
from autograder.evaluation.scoring import score_public_cases
from autograder.exercise import Case, Exercise
from labkit.rules import BY_HAND, NO_BUILT_IN_CELL


def generate_cases(draw):
    for sizes in draw.sizes("NTH"):
        yield Case(sizes, xs=draw.normal(sizes.N, sizes.T, 2 * sizes.H))


def compute_totals(xs):
    """The reference answer."""
    return xs.cumsum(axis=1), xs.sum(axis=0)


EXERCISE = Exercise(
    "totals",
    generate_cases,
    "running, summed",
    axes={"running": "N T r|z"},
    forbid=(NO_BUILT_IN_CELL, *BY_HAND),
)


def score_answer(answer, *mistakes, exercise=EXERCISE, reference=compute_totals):
    """Return the public verdict on `answer`. Each of `mistakes` is known by its `__name__`."""
    key = generate_exercise_key(exercise, reference, {}, seed=0)
    for mistake in mistakes:
        results = call_answer(exercise, mistake, key.inputs)
        key.mistakes.append(KnownMistake(mistake.__name__, f"hint: {mistake.__name__}", results))
    return score_public_cases(key, call_answer(exercise, answer, key.inputs), exercise.observe)


def transform_running(transform):
    """Return an answer that is correct, except that `transform` is applied to `running`."""
    return lambda xs: (transform(xs.cumsum(axis=1)), xs.sum(axis=0))


def perturb_running(get_index):
    """Return an answer that adds 1 to `running[get_index(running)]`."""

    def perturb(running):
        running[get_index(running)] += 1
        return running

    return transform_running(perturb)
