"""Explaining a wrong answer. A diagnosis never changes a score.

`add_diagnosis` runs every diagnosis of a whole answer; `array_diagnostics` has those of one output.
"""

from dataclasses import dataclass

from autograder.evaluation.array_diagnostics import build_diff, describe_mismatch
from autograder.evaluation.case_result import CaseResult, Failure
from autograder.evaluation.comparison import matches_mistake
from autograder.evaluation.key import ExerciseKey, KeyCase
from autograder.evaluation.verdict import MatchedMistake, Verdict
from autograder.exercise.cases import BATCH_AXIS, TIME_AXIS


@dataclass
class FailingCase:
    """A case in which at least one output is wrong."""

    case: KeyCase
    result: CaseResult
    wrong_outputs: list[str]


def add_diagnosis(
    verdict: Verdict, key: ExerciseKey, results: list[CaseResult], failing: list[FailingCase]
) -> None:
    """Fill in the explanatory fields of `verdict`. `failing` must not be empty."""
    verdict.failing_case, verdict.stdout = failing[0].case.describe(), failing[0].result.stdout
    verdict.error = _describe_first_failure(failing)
    _describe_wrong_outputs(verdict, key, failing)
    if mistake := next((m for m in key.mistakes if matches_mistake(m, results, key)), None):
        verdict.mistake = MatchedMistake(mistake.name, mistake.hint)
    if pattern := _describe_passing_cases(key, failing):
        verdict.notes.append(pattern)


def should_check_own_forward(backward: Verdict, forward: Verdict | None) -> bool:
    """Return whether both passes give wrong values, so that one mistake may explain both."""
    return all(v and v.answered and not v.passed and not v.error for v in (backward, forward))


def attribute_to_forward(backward: Verdict, forward_name: str) -> None:
    """Note that the backward pass is the correct gradient of the student's wrong forward pass."""
    backward.notes.insert(
        0,
        f"Your derivation is correct: this is the exact gradient of your own `{forward_name}`. "
        f"The mistake is in `{forward_name}`. Fix that, then update this function to match.",
    )


def _describe_first_failure(failing: list[FailingCase]) -> str | None:
    first = next((entry for entry in failing if entry.result.failure), None)
    if first is None:
        return None
    match first.result.failure:
        case Failure.NOT_IMPLEMENTED:
            text = "Some cases still reach `raise NotImplementedError()`."
        case Failure.EXCEPTION:
            text = f"Your code raised {first.result.message}"
        case _:
            text = first.result.message
    if first.case.describe() != failing[0].case.describe():
        text += f"\nThat was in another case: {first.case.describe()}."
    return text


def _describe_wrong_outputs(verdict: Verdict, key: ExerciseKey, failing: list[FailingCase]) -> None:
    """Describe each wrong output in the first case where the answer returned a wrong value."""
    outputs = {output.name: output for output in verdict.outputs}
    for entry in failing:
        for name in entry.wrong_outputs:
            if entry.result.failure or outputs[name].note:
                continue
            actual, expected = entry.result.outputs.get(name), entry.case.expected[name]
            outputs[name].note = describe_mismatch(name, actual, expected, key)
            if entry.case.describe() == verdict.failing_case:
                verdict.diff = verdict.diff or build_diff(name, actual, expected, key)
            else:
                outputs[name].note += f" (case: {entry.case.label})"


def _describe_passing_cases(key: ExerciseKey, failing: list[FailingCase]) -> str | None:
    """Say what the passing cases have in common."""
    passing = [case for case in key.cases if all(case is not entry.case for entry in failing)]
    if not passing:
        return None
    if all(case.sizes.get(TIME_AXIS) == 1 for case in passing):
        return "Correct for one step but not for several: look at how you treat the time axis."
    if all(case.sizes.get(BATCH_AXIS) == 1 for case in passing):
        return "Correct for a batch of one only: look at what is summed or mixed across the batch."
    if all(len(case.sizes) > 1 and len(set(case.sizes.values())) == 1 for case in passing):
        return "Correct only when all sizes are equal: one size or axis is used instead of another."
    failing_labels = {entry.case.label for entry in failing}
    labels = dict.fromkeys(case.label for case in passing if case.label not in failing_labels)
    return f"Correct in these cases: {'; '.join(labels)}." if labels else None
