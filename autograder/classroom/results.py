"""The stored result of grading one submission. Scores and comments are in the gradebook."""

from dataclasses import dataclass, field
from typing import Self

from autograder.classroom.paths import ClassPaths
from autograder.evaluation.verdict import Verdict
from autograder.formats.documents import UnreadableDocumentError, read_document, write_document
from autograder.formats.migrations import Document, DocumentKind
from autograder.notebook.images import Image, append_image_digests


@dataclass(frozen=True)
class Fingerprint:
    """Everything that a result depends on."""

    source: str  # the hash of the master's files, the seed and the settings that affect the keys
    limits: tuple[float, ...]
    submission: str
    code: str | None  # the hash of the grader's own code; None in format version 1

    def has_same_inputs(self, other: Fingerprint) -> bool:
        """Return whether the fingerprints are equal, except possibly in `code`."""
        inputs = (self.source, self.limits, self.submission)
        return inputs == (other.source, other.limits, other.submission)

    def serialize(self) -> Document:
        """Return the stored form."""
        return {
            "source": self.source,
            "limits": self.limits,
            "submission": self.submission,
            "code": self.code,
        }

    @classmethod
    def deserialize(cls, fields: Document) -> Self:
        """Invert `serialize`."""
        return cls(fields["source"], tuple(fields["limits"]), fields["submission"], fields["code"])


@dataclass
class ResultItem:
    """An exercise, which has a `verdict`, or a written question, which has a `question`."""

    grade_id: str
    answer_id: str  # the id of the cell that nbgrader attaches comments to
    answer: str
    answered: bool
    score: float | None  # None if it needs manual grading
    verdict: Verdict | None = None
    question: str = ""
    images: list[Image] = field(default_factory=list)  # of a written answer

    @property
    def review_note(self) -> str | None:
        """Why this exercise has no automatic score, or None if it has one."""
        if self.score is None and self.verdict:
            return f"`{self.grade_id}` needs manual grading. {self.verdict.review_reason}"
        return None

    @property
    def answer_signature(self) -> str:
        """The `answer` with the digests of its `images`, for detecting a change in either."""
        return append_image_digests(self.answer, self.images)

    def serialize(self) -> Document:
        """Return the stored form."""
        return {
            "grade_id": self.grade_id,
            "answer_id": self.answer_id,
            "answer": self.answer,
            "answered": self.answered,
            "score": self.score,
            "verdict": self.verdict and self.verdict.serialize(),
            "question": self.question,
            "images": [
                {"mime_type": i.mime_type, "base64_data": i.base64_data, "name": i.name}
                for i in self.images
            ],
        }

    @classmethod
    def deserialize(cls, fields: Document) -> Self:
        """Invert `serialize`."""
        return cls(
            grade_id=fields["grade_id"],
            answer_id=fields["answer_id"],
            answer=fields["answer"],
            answered=fields["answered"],
            score=fields["score"],
            verdict=fields["verdict"] and Verdict.deserialize(fields["verdict"]),
            question=fields["question"],
            images=[
                Image(i["mime_type"], i["base64_data"], i["name"]) for i in fields.get("images", [])
            ],
        )


@dataclass
class SubmissionResult:
    """The graded `items` of one submission, or the `error` that prevented grading."""

    student: str
    assignment: str
    fingerprint: Fingerprint | None  # None makes the next run grade the submission again
    items: list[ResultItem] = field(default_factory=list)
    error: str | None = None
    repairs: list[str] = field(default_factory=list)
    ambiguities: list[str] = field(default_factory=list)
    cell_errors: list[str] = field(default_factory=list)
    previous_answers: dict[str, str] = field(default_factory=dict)  # kept only with an `error`
    # For each of `ambiguities` that concerns particular exercises, their grade ids.
    ambiguous_cells: dict[str, list[str]] = field(default_factory=dict)

    @property
    def last_graded_answers(self) -> dict[str, str]:
        """The answers that manual scores refer to, by grade id."""
        signatures = {item.grade_id: item.answer_signature for item in self.items}
        return signatures or self.previous_answers

    def has_same_submission(self, other: SubmissionResult) -> bool:
        """Return whether both results are known to be of identical submitted files."""
        own, others = self.fingerprint, other.fingerprint
        return bool(own and others and own.submission == others.submission)

    def has_answer_changed(self, item: ResultItem, previous: SubmissionResult) -> bool:
        """Return whether the answer of `item`, one of `items`, differs from that in `previous`."""
        was_answered = any(i.answered and i.grade_id == item.grade_id for i in previous.items)
        if not item.verdict and was_answered and self.has_same_submission(previous):
            return False  # only the lesson's text or the grader's version differs
        return previous.last_graded_answers.get(item.grade_id) != item.answer_signature

    @property
    def review_notes(self) -> list[str]:
        """The reasons for which the instructor must look at the submission, settled or not."""
        if self.error:
            return [f"Not graded. {self.error}"]
        return [*self.ambiguities, *filter(None, (item.review_note for item in self.items))]

    def serialize(self) -> Document:
        """Return the stored form."""
        return {
            "student": self.student,
            "assignment": self.assignment,
            "fingerprint": self.fingerprint and self.fingerprint.serialize(),
            "items": [item.serialize() for item in self.items],
            "error": self.error,
            "repairs": self.repairs,
            "ambiguities": self.ambiguities,
            "cell_errors": self.cell_errors,
            "previous_answers": self.previous_answers,
            "ambiguous_cells": self.ambiguous_cells,
        }

    @classmethod
    def deserialize(cls, fields: Document) -> Self:
        """Invert `serialize`."""
        return cls(
            student=fields["student"],
            assignment=fields["assignment"],
            fingerprint=fields["fingerprint"] and Fingerprint.deserialize(fields["fingerprint"]),
            items=list(map(ResultItem.deserialize, fields["items"])),
            error=fields["error"],
            repairs=fields["repairs"],
            ambiguities=fields["ambiguities"],
            cell_errors=fields["cell_errors"],
            previous_answers=fields["previous_answers"],
            ambiguous_cells=fields.get("ambiguous_cells", {}),
        )


def load_result(paths: ClassPaths, student: str, assignment: str) -> SubmissionResult | None:
    """Return the stored result, or None if it is missing or corrupt, so that it is regenerated."""
    try:
        fields = read_document(paths.get_result_file(student, assignment), DocumentKind.RESULT)
        return SubmissionResult.deserialize(fields)
    except UnreadableDocumentError, KeyError:
        return None


def save_result(paths: ClassPaths, result: SubmissionResult) -> None:
    """Store `result`, replacing the student's previous one."""
    write_document(paths.get_result_file(result.student, result.assignment), result.serialize())
