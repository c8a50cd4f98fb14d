"""The job that a session sends to a worker, as one line of JSON.

The worker replies with lines of JSON, each of one of these forms:

    {"position": [step, statement]}                 it is about to run this
    {"error": text, "review_reason": ...}           the statement raised an exception
    {"results": [...], "matches_own_forward": ...}  the check finished
    {"out_of_memory": true}                         it is about to exit
"""

import json
from dataclasses import dataclass
from typing import NamedTuple, Self


class Position(NamedTuple):
    """The index of a step, and the number of a statement in it. Statement 0 is the step's start."""

    step: int
    statement: int


@dataclass
class CellStep:
    """Execute a cell, one top-level statement at a time."""

    source: str


@dataclass
class CheckStep:
    """Call the value of `expression` on the cases of `exercise`."""

    exercise: str
    expression: str
    encoded_inputs: str  # encoded once, since they are the same for every submission
    case_count: int
    check_own_forward: bool = False


Steps = dict[int, CellStep | CheckStep]


@dataclass
class Job:
    """The `steps` to run in `scratch_directory`, except for the `skipped` positions."""

    steps: Steps
    skipped: set[Position]
    scratch_directory: str

    def encode(self) -> bytes:
        """Return the line to send. Both ends run the same code, so the format has no version."""
        steps = [(index, vars(step)) for index, step in self.steps.items()]
        return json.dumps([steps, sorted(self.skipped), self.scratch_directory]).encode() + b"\n"

    @classmethod
    def decode(cls, line: bytes) -> Self:
        """Invert `encode`."""
        steps, skipped, scratch_directory = json.loads(line)
        return cls(
            {i: CellStep(**step) if "source" in step else CheckStep(**step) for i, step in steps},
            set(map(Position._make, skipped)),
            scratch_directory,
        )
