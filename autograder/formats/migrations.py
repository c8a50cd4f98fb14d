"""Every change between stored format versions, as pure functions on JSON documents.

To change a format: edit the class's `serialize` and `deserialize`, increment `FORMAT_VERSION`, and
add the step from the previous version to `MIGRATIONS`. A released step is never edited.
"""

from collections.abc import Callable
from enum import Enum
from typing import Any

FORMAT_VERSION = 2

Document = dict[str, Any]


class DocumentKind(Enum):
    """The stored documents. Each value is the name that error messages use."""

    KEY = "answer key"
    RESULT = "grading result"
    IDENTITIES = "student identities"
    RECEIPTS = "upload receipts"
    MANIFEST = "course manifest"
    LESSON_HISTORY = "lesson history"


def migrate_document(document: Document, kind: DocumentKind, version: int) -> Document:
    """Convert `document` from format `version` to `FORMAT_VERSION`."""
    for step_version in range(version, FORMAT_VERSION):
        if migrate := MIGRATIONS[step_version].get(kind):
            document = migrate(document)
    return document


def _rename_fields(fields: Document, **new_names: str) -> Document:
    return {new_names.get(name, name): value for name, value in fields.items()}


def _migrate_key_v1(key: Document) -> Document:
    for exercise in key["exercises"].values():
        for mistake in exercise["mistakes"]:
            mistake["results"] = [
                _rename_fields(attempt, problem="failure", printed="stdout")
                | {"failure": attempt["problem"] or None, "exception_type": None}
                for attempt in mistake.pop("attempts")
            ]
    return _rename_fields(key, blank="blank_notebook")


def _migrate_verdict_v1(verdict: Document) -> Document:
    diff = verdict["picture"]
    return {
        "exercise": verdict["exercise"],
        "answered": verdict["answered"],
        "outputs": [_rename_fields(output, right="correct") for output in verdict["outputs"]],
        "error": verdict["problem"] or None,
        "mistake": verdict["mistake"],
        "notes": verdict["notes"],
        "failing_case": verdict["case"] or None,
        "diff": diff and _rename_fields(diff, wrong="mismatches"),
        "stdout": verdict["printed"],
    }


def _migrate_fingerprint_v1(fingerprint: str) -> Document:
    """Split "<source> [<limit>, ...] <submission>". Version 1 did not record the grader's code."""
    source, *limits, submission = fingerprint.split()
    return {
        "source": source,
        "limits": [float(limit.strip("[],")) for limit in limits],
        "submission": submission,
        "code": None,
    }


def _migrate_result_v1(result: Document) -> Document:
    for item in result["items"]:
        item["verdict"] = item["verdict"] and _migrate_verdict_v1(item["verdict"])
    fingerprint = result["fingerprint"]
    return _rename_fields(result, problem="error", doubts="ambiguities") | {
        "error": result["problem"] or None,
        "fingerprint": _migrate_fingerprint_v1(fingerprint) if fingerprint else None,
        "previous_answers": {},
    }


def _migrate_receipts_v1(receipts: Document) -> Document:
    return {
        "students": {
            student: {
                "platform": receipt["lms"] or None,
                "feedback_prefix": receipt["prefix"],
                "late": receipt["late"],
                "upload_id": receipt["attachment"],
                "replaced_digests": receipt["replaced"],
            }
            for student, receipt in receipts.items()
        }
    }


# By the version that each step starts from. A kind with no step did not change in that version.
MIGRATIONS: dict[int, dict[DocumentKind, Callable[[Document], Document]]] = {
    1: {
        DocumentKind.KEY: _migrate_key_v1,
        DocumentKind.RESULT: _migrate_result_v1,
        DocumentKind.IDENTITIES: lambda identifiers: {"students": identifiers},
        DocumentKind.RECEIPTS: _migrate_receipts_v1,
        DocumentKind.MANIFEST: lambda digests: {"digests": digests},
    },
}
