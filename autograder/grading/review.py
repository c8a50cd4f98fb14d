"""Evidence in a submitted notebook that an answer which failed in grading may be correct."""

from autograder.evaluation.formatting import format_heading
from autograder.evaluation.verdict import OutputVerdict, Verdict
from autograder.notebook.reconstruction import Reconstruction

PASSED_IN_KERNEL = "The notebook's saved output shows that this check passed in the kernel."


def add_review_reasons(verdicts: dict[str, Verdict], notebook: Reconstruction) -> None:
    """Set the `review_reason` of each of `verdicts` whose failure `notebook` makes inconclusive.

    A student can forge the evidence, so it leads only to manual grading, and never to points.
    """
    for name, verdict in verdicts.items():
        if verdict.passed or verdict.review_reason:
            continue
        passed_heading = format_heading(Verdict(name, outputs=[OutputVerdict(name)]))
        # A kernel runs only the public cases, so it says nothing about a hidden one.
        if verdict.failing_case and passed_heading in notebook.output_headings:
            verdict.review_reason = PASSED_IN_KERNEL
        else:
            verdict.review_reason = notebook.review_reasons.get(name)
