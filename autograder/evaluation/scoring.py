"""From case results to a verdict: first on the public cases, then on the hidden cases."""

from dataclasses import replace

from autograder.evaluation import diagnostics
from autograder.evaluation.case_result import MAX_WARNINGS, CaseResult, Failure
from autograder.evaluation.comparison import (
    Observer,
    apply_observer_to_all,
    find_wrong_outputs,
    find_wrong_outputs_in_any_case,
)
from autograder.evaluation.key import ExerciseKey
from autograder.evaluation.verdict import OutputVerdict, Verdict


def score_public_cases(
    key: ExerciseKey, results: list[CaseResult], observe: Observer | None = None
) -> Verdict:
    """Compare `results` with the public `key`, and diagnose the answer if an output is wrong."""
    if all(result.failure is Failure.NOT_IMPLEMENTED for result in results):
        stdout = next((result.stdout for result in results if result.stdout), "")
        return Verdict(key.name, answered=False, stdout=stdout)
    warnings = dict.fromkeys(warning for result in results for warning in result.warnings)
    results = apply_observer_to_all(key, results, observe)
    failing = [
        diagnostics.FailingCase(case, result, wrong_outputs)
        for case, result in zip(key.cases, results, strict=True)
        if (wrong_outputs := find_wrong_outputs(case, result, key))
    ]
    wrong = {name for failing_case in failing for name in failing_case.wrong_outputs}
    outputs = [
        OutputVerdict(name, correct=name not in wrong, required=name in key.required)
        for name in key.output_names
    ]
    verdict = Verdict(key.name, outputs=outputs)
    if failing:
        diagnostics.add_diagnosis(verdict, key, results, failing)
        verdict.review_reason = _find_review_reason(verdict, key, results)
    verdict.notes += list(warnings)[:MAX_WARNINGS]
    return verdict


def score_hidden_cases(
    public: Verdict, key: ExerciseKey, results: list[CaseResult], observe: Observer | None = None
) -> Verdict:
    """Revoke the credit of each output that fails the hidden `key`, revealing nothing else."""
    results = apply_observer_to_all(key, results, observe)
    wrong = find_wrong_outputs_in_any_case(key, results)
    note = "correct on the public cases, but not on the hidden ones"
    outputs = [
        replace(output, correct=False, note=note)
        if output.correct and output.name in wrong
        else output
        for output in public.outputs
    ]
    verdict = replace(public, outputs=outputs, notes=list(public.notes))
    if outputs == public.outputs:
        return verdict
    if _find_review_reason(verdict, key, results) or any(map(_is_terminated, results)):
        # The sandbox's own text could contain a hidden value.
        verdict.review_reason = public.review_reason or (
            "On the hidden cases it exceeded a limit, or needed something that the grader lacks."
        )
    else:
        verdict.notes.append(
            "The hidden cases have other sizes and values. Look for a hard-coded size, or a "
            "global variable that is used instead of an argument."
        )
    return verdict


def _is_terminated(result: CaseResult) -> bool:
    return result.failure is Failure.TERMINATED


def _find_review_reason(
    verdict: Verdict, key: ExerciseKey, results: list[CaseResult]
) -> str | None:
    """Return the reason of an inconclusive case, unless the other cases decide the score."""
    wrong = {
        name
        for case, result in zip(key.cases, results, strict=True)
        if not result.review_reason
        for name in find_wrong_outputs(case, result, key)
    }
    best_outputs = [replace(output, correct=output.name not in wrong) for output in verdict.outputs]
    if replace(verdict, outputs=best_outputs).credit <= verdict.credit:
        return None
    return next(filter(None, (result.review_reason for result in results)), None)
