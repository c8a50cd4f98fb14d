"""What differs in a verdict that a student's own kernel displays."""

from typing import Any

from autograder.evaluation.removed_apis import warn_of_removed_apis
from autograder.evaluation.verdict import Verdict


def adapt_to_kernel(verdict: Verdict, namespace: dict[str, Any]) -> Verdict:
    """Update and return `verdict`, whose check is the cell that is running in `namespace`."""
    verdict.review_reason = None  # a failure in the student's own environment is conclusive
    history = namespace.get("_ih")  # IPython's list of the cells run so far
    if verdict.answered and isinstance(history, list) and history:
        verdict.notes += warn_of_removed_apis(history, history[-1])
    return verdict
