"""The manifest of a student's copy of the course: the digest of each file as it was copied."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from autograder.formats.documents import UnreadableDocumentError, read_document, write_document
from autograder.formats.migrations import DocumentKind

MANIFEST_FILE = ".rnn-course.json"
# What decoding and migrating raise for a JSON document with the wrong structure.
MALFORMED_DOCUMENT_ERRORS = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass
class Manifest:
    """`digests` is keyed by POSIX path relative to `workspace`, and may lack any file."""

    workspace: Path
    digests: dict[str, str] = field(default_factory=dict)
    is_damaged: bool = False

    @classmethod
    def read(cls, workspace: Path) -> Self:
        """Read the manifest of `workspace`. A missing or damaged one has no digests."""
        path = workspace / MANIFEST_FILE
        if not path.exists():
            return cls(workspace)
        try:
            digests = read_document(path, DocumentKind.MANIFEST)["digests"]
            if all(len(bytes.fromhex(d)) == hashlib.sha256().digest_size for d in digests.values()):
                return cls(workspace, digests)
        except (UnreadableDocumentError, OSError, *MALFORMED_DOCUMENT_ERRORS):
            pass
        return cls(workspace, is_damaged=True)

    def write(self) -> None:
        """Write the manifest in the current format version."""
        write_document(self.workspace / MANIFEST_FILE, {"digests": self.digests})

    def has_entry(self, path: Path) -> bool:
        """Return whether the digest of `path` is recorded."""
        return self._get_name(path) in self.digests

    def matches_content(self, path: Path, content: bytes | None) -> bool:
        """Return whether `path` was copied with exactly `content`."""
        return content is not None and self.digests.get(self._get_name(path)) == hash_bytes(content)

    def is_edited(self, path: Path) -> bool:
        """Return whether `path` exists and is not known to be as it was copied."""
        return path.exists() and not self.matches_content(path, read_optional_file(path))

    def record_content(self, path: Path, content: bytes) -> None:
        """Record that `path` was copied with `content`."""
        self.digests[self._get_name(path)] = hash_bytes(content)

    def _get_name(self, path: Path) -> str:
        return path.relative_to(self.workspace).as_posix()


def hash_bytes(content: bytes) -> str:
    """Return the hexadecimal SHA-256 digest of `content`."""
    return hashlib.sha256(content).hexdigest()


def read_optional_file(path: Path) -> bytes | None:
    """Return the content of `path`, or None if it is missing or unreadable."""
    try:
        return path.read_bytes()
    except OSError:
        return None
