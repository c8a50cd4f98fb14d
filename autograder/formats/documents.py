"""Reading and writing versioned JSON documents. Reading migrates in memory, and never writes."""

from pathlib import Path

from autograder.atomic_write import write_atomically
from autograder.errors import UserError
from autograder.formats.migrations import FORMAT_VERSION, Document, DocumentKind, migrate_document
from autograder.serialization import decode_json, encode_json


class UnreadableDocumentError(UserError):
    """A stored document is missing, or is not a JSON object."""


def require_supported_version(version: int, path: Path) -> None:
    """Raise UserError if `path`, stored in format `version`, comes from a later release."""
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}, and this rnn-course reads versions up to "
            f"{FORMAT_VERSION}. Upgrade rnn-course."
        )


def read_document(path: Path, kind: DocumentKind) -> Document:
    """Return the fields of the document at `path`, migrated to the current format version."""
    try:
        document = decode_json(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise UnreadableDocumentError(f"Cannot read the {kind.value} {path}: {error}") from error
    if not isinstance(document, dict):
        raise UnreadableDocumentError(f"Cannot read the {kind.value} {path}: not a JSON object")
    # In version 1 only keys have this field. Elsewhere "format" can be a student's id.
    version = document.pop("format") if isinstance(document.get("format"), int) else 1
    require_supported_version(version, path)
    return migrate_document(document, kind, version)


def write_document(path: Path, document: Document) -> None:
    """Write `document` atomically, with the current format version."""
    write_atomically(path, encode_json({"format": FORMAT_VERSION, **document}))
