"""The answer key: each exercise's inputs, expected outputs and known mistakes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from autograder.evaluation.case_result import CaseResult
from autograder.formats.documents import read_document, write_document
from autograder.formats.migrations import Document, DocumentKind
from autograder.notebook.lesson import Notebook
from autograder.serialization import Array

KEY_FILE = "key.json"


@dataclass
class KeyCase:
    """The inputs and expected outputs of one test case."""

    label: str
    sizes: dict[str, int]
    inputs: dict[str, Any]
    expected: dict[str, Array]

    def describe(self) -> str:
        """Return the label and sizes, as in "a batch of one (N=1, H=3)"."""
        sizes = ", ".join(f"{letter}={size}" for letter, size in self.sizes.items())
        return f"{self.label} ({sizes})" if sizes else self.label


@dataclass
class KnownMistake:
    """A wrong answer that is recognized by its results on the public cases."""

    name: str
    hint: str
    results: list[CaseResult]  # one per case, with only the outputs that are wrong


@dataclass
class ExerciseKey:
    """All that is needed to score one exercise. The other fields are copied from `Exercise`."""

    name: str
    cases: list[KeyCase]
    rtol: float
    atol: float
    axes: dict[str, str]
    required: list[str]
    has_observer: bool
    forward: str | None
    mistakes: list[KnownMistake] = field(default_factory=list)

    @property
    def inputs(self) -> list[dict[str, Any]]:
        """The inputs of each case."""
        return [case.inputs for case in self.cases]

    @property
    def output_names(self) -> list[str]:
        """The name of every expected output, in order of first occurrence."""
        return list(dict.fromkeys(name for case in self.cases for name in case.expected))

    def serialize(self) -> Document:
        """Return the stored form."""
        return {
            "name": self.name,
            "cases": [
                {"label": c.label, "sizes": c.sizes, "inputs": c.inputs, "expected": c.expected}
                for c in self.cases
            ],
            "rtol": self.rtol,
            "atol": self.atol,
            "axes": self.axes,
            "required": self.required,
            "observed": self.has_observer,
            "forward": self.forward,
            "mistakes": [
                {"name": m.name, "hint": m.hint, "results": [r.serialize() for r in m.results]}
                for m in self.mistakes
            ],
        }

    @classmethod
    def deserialize(cls, fields: Document) -> Self:
        """Invert `serialize`."""
        return cls(
            name=fields["name"],
            cases=[
                KeyCase(c["label"], c["sizes"], c["inputs"], c["expected"]) for c in fields["cases"]
            ],
            rtol=fields["rtol"],
            atol=fields["atol"],
            axes=fields["axes"],
            required=fields["required"],
            has_observer=fields["observed"],
            forward=fields["forward"],
            mistakes=[
                KnownMistake(m["name"], m["hint"], list(map(CaseResult.deserialize, m["results"])))
                for m in fields["mistakes"]
            ],
        )


@dataclass
class LessonKey:
    """The contents of a key.json. A hidden key has only `exercises`."""

    exercises: dict[str, ExerciseKey]
    notebook_name: str = ""
    blank_notebook: Notebook = field(default_factory=dict)  # the notebook as released

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a key of any released format version."""
        fields = read_document(path, DocumentKind.KEY)
        exercises = {name: ExerciseKey.deserialize(e) for name, e in fields["exercises"].items()}
        return cls(exercises, fields["notebook_name"], fields["blank_notebook"])

    def write(self, path: Path) -> None:
        """Write the key in the current format version."""
        fields = {
            "exercises": {name: key.serialize() for name, key in self.exercises.items()},
            "notebook_name": self.notebook_name,
            "blank_notebook": self.blank_notebook,
        }
        write_document(path, fields)
