"""A submission of the toy lesson, with the result that grading it must give."""

from collections.abc import Callable
from dataclasses import dataclass

from support.classes import FULL_SCORES, SampleClass

ZERO_SCORES = dict.fromkeys(FULL_SCORES, 0)
ZERO_LAYER_SCORES = FULL_SCORES | {"layer": 0}
UNGRADED_SCORES = dict.fromkeys(FULL_SCORES)


@dataclass(frozen=True)
class SubmissionCase:
    """`make_content` returns a notebook, a file's bytes, or a dict of those by file name."""

    name: str  # also the student's id
    make_content: Callable[[SampleClass], dict | bytes]
    expected_scores: dict[str, float | None]
    expected_feedback: str = ""  # a substring of the feedback's HTML

    def submit(self, toy):
        content = self.make_content(toy)
        is_single_file = isinstance(content, bytes) or "cells" in content or "worksheets" in content
        for file_name, file in ({"toy.ipynb": content} if is_single_file else content).items():
            toy.submit(self.name, file, file_name)
