"""The resource limits of a submission, and the reasons for which a worker terminates early."""

from dataclasses import dataclass
from enum import Enum, auto

MEGABYTE = 2**20
MAX_WRITTEN_BYTES = 256 * MEGABYTE
MAX_MESSAGE_BYTES = 16 * MEGABYTE


@dataclass(frozen=True)
class Limits:
    """Seconds count CPU time and sleep, but not time spent waiting for a busy processor."""

    step_seconds: float = 10  # for one check, or one top-level statement
    submission_seconds: float = 300  # for the public cases, and again for the hidden cases
    memory_megabytes: int = 1024  # in addition to the libraries' memory


class TerminationReason(Enum):
    """Why a worker did not finish its job."""

    CRASH = auto()
    STEP_TIMEOUT = auto()
    SUBMISSION_TIMEOUT = auto()
    OUT_OF_MEMORY = auto()
    WRITE_LIMIT = auto()
    WALL_TIMEOUT = auto()  # the machine is overloaded, which is not the student's fault

    def describe(self, limits: Limits) -> str:
        """Return the message for the student. `WALL_TIMEOUT` has none, since it is retried."""
        return {
            TerminationReason.CRASH: "Your code ended or crashed the Python process.",
            TerminationReason.STEP_TIMEOUT: (
                f"Your code ran past the limit of {limits.step_seconds:g} seconds. "
                "Look for an infinite loop."
            ),
            TerminationReason.SUBMISSION_TIMEOUT: (
                "Your code ran past the time limit for the whole notebook."
            ),
            TerminationReason.OUT_OF_MEMORY: (
                f"Your code ran out of memory (the limit is {limits.memory_megabytes} MB)."
            ),
            TerminationReason.WRITE_LIMIT: (
                f"Your code wrote more than {MAX_WRITTEN_BYTES // MEGABYTE} MB of files."
            ),
        }[self]


class SandboxError(Exception):
    """The sandbox failed for a reason other than the student's code. No score may be recorded."""
