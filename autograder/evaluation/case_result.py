"""The result of calling an answer on one test case."""

import re
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Self

import numpy as np

from autograder.serialization import Array

MAX_TEXT_LENGTH = 2000
MAX_WARNINGS = 3
CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f]")


class Failure(Enum):
    """Why a call produced no outputs. The values are stored in answer keys."""

    NOT_IMPLEMENTED = "unanswered"
    EXCEPTION = "raised"
    FAULT = "fault"  # a violated constraint, or a Fault that the check raised
    TERMINATED = "stopped"  # an exceeded limit or a crash


@dataclass
class CaseResult:
    """The named outputs of one call, or its `failure` and `message`."""

    outputs: dict[str, Array] = field(default_factory=dict)
    failure: Failure | None = None
    message: str = ""
    exception_type: str | None = None
    stdout: str = ""  # includes standard error
    review_reason: str | None = None  # why the failure may not occur in the student's kernel
    warnings: list[str] = field(default_factory=list)  # of deprecated features

    def serialize(self) -> dict[str, Any]:
        """Return the form that answer keys store and the sandbox sends."""
        optional = {"review_reason": self.review_reason, "warnings": self.warnings}
        return {
            "outputs": self.outputs,
            "failure": self.failure.value if self.failure else None,
            "message": self.message,
            "exception_type": self.exception_type,
            "stdout": self.stdout,
        } | {name: value for name, value in optional.items() if value}

    @classmethod
    def deserialize(cls, fields: Any) -> Self:
        """Invert `serialize`. Student code can forge `fields`, so a wrong type is a ValueError."""
        if isinstance(fields, dict):
            fields = {"review_reason": None, "warnings": []} | fields
        match fields:
            case {
                "outputs": dict(outputs),
                "failure": str() | None as failure,
                "message": str(message),
                "exception_type": str() | None as exception_type,
                "stdout": str(stdout),
                "review_reason": str() | None as review_reason,
                "warnings": list(warnings),
            } if all(isinstance(array, np.ndarray) for array in outputs.values()):
                return cls(
                    outputs=outputs,
                    failure=None if failure is None else Failure(failure),
                    message=sanitize_text(message),
                    exception_type=exception_type,
                    stdout=sanitize_text(stdout),
                    review_reason=review_reason and sanitize_text(review_reason),
                    warnings=[sanitize_text(str(text)) for text in warnings[:MAX_WARNINGS]],
                )
        raise ValueError("`fields` is not a serialized CaseResult")


def sanitize_text(text: str) -> str:
    """Truncate `text`, and remove control characters, ANSI colors and lone surrogates."""
    return CONTROL_SEQUENCE.sub("", text[:MAX_TEXT_LENGTH]).encode(errors="replace").decode()
