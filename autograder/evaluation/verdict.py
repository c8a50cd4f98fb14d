"""The verdict on one exercise: which outputs are correct, and the diagnosis."""

from dataclasses import dataclass, field
from typing import Self

from autograder.formats.migrations import Document


@dataclass
class OutputVerdict:
    """Whether one output is correct in every case. `note` says how it differs."""

    name: str
    correct: bool = True
    note: str = ""
    required: bool = False


@dataclass
class MatchedMistake:
    """The known mistake whose results equal the answer's."""

    name: str
    hint: str


@dataclass
class ArrayDiff:
    """The same slice of the expected and the actual array, with formatted values."""

    label: str
    expected: list[list[str]]
    actual: list[list[str]]
    mismatches: list[list[bool]]


@dataclass
class Verdict:
    """The result of checking one exercise. It holds no value from a hidden case."""

    exercise: str
    answered: bool = True
    outputs: list[OutputVerdict] = field(default_factory=list)
    error: str | None = None  # an exception, a violated constraint or an exceeded limit
    mistake: MatchedMistake | None = None
    notes: list[str] = field(default_factory=list)
    failing_case: str | None = None  # the description of the first public case that fails
    diff: ArrayDiff | None = None
    stdout: str = ""
    # Why the answer may be correct although it failed here. It then needs manual grading.
    review_reason: str | None = None

    @property
    def credit(self) -> float:
        """The fraction of the exercise's points earned: an equal share per correct output."""
        scored = [output for output in self.outputs if not output.required]
        if not scored or any(output.required and not output.correct for output in self.outputs):
            return 0.0
        return len([output for output in scored if output.correct]) / len(scored)

    @property
    def passed(self) -> bool:
        """Whether the answer earns full credit."""
        return self.credit == 1

    @property
    def displayed_outputs(self) -> list[OutputVerdict]:
        """The outputs to list. A required output is listed only when it is wrong."""
        return [output for output in self.outputs if not (output.required and output.correct)]

    def compute_score(self, points: float) -> float:
        """Return the score out of `points`, with partial credit rounded to two decimals."""
        return points if self.passed else round(points * self.credit, 2)

    def serialize(self) -> Document:
        """Return the stored form."""
        mistake, diff = self.mistake, self.diff
        return {
            "exercise": self.exercise,
            "answered": self.answered,
            "outputs": [
                {"name": o.name, "correct": o.correct, "note": o.note, "required": o.required}
                for o in self.outputs
            ],
            "error": self.error,
            "mistake": mistake and {"name": mistake.name, "hint": mistake.hint},
            "notes": self.notes,
            "failing_case": self.failing_case,
            "diff": diff
            and {
                "label": diff.label,
                "expected": diff.expected,
                "actual": diff.actual,
                "mismatches": diff.mismatches,
            },
            "stdout": self.stdout,
            "review_reason": self.review_reason,
        }

    @classmethod
    def deserialize(cls, fields: Document) -> Self:
        """Invert `serialize`."""
        mistake, diff = fields["mistake"], fields["diff"]
        return cls(
            exercise=fields["exercise"],
            answered=fields["answered"],
            outputs=[
                OutputVerdict(o["name"], o["correct"], o["note"], o["required"])
                for o in fields["outputs"]
            ],
            error=fields["error"],
            mistake=mistake and MatchedMistake(mistake["name"], mistake["hint"]),
            notes=fields["notes"],
            failing_case=fields["failing_case"],
            diff=diff
            and ArrayDiff(diff["label"], diff["expected"], diff["actual"], diff["mismatches"]),
            stdout=fields["stdout"],
            review_reason=fields.get("review_reason"),
        )
