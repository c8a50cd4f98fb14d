"""A student's directory in submitted/. Symbolic links in it are never followed."""

import hashlib
import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.atomic_write import write_atomically
from autograder.classroom.timestamps import TimestampParser
from autograder.errors import UserError
from autograder.notebook.reader import is_notebook, read_notebook_bytes

MAX_NOTEBOOKS = 40
MAX_FILES = 10_000
IGNORED_PREFIXES = (".", "__MACOSX", "__pycache__")
# nbgrader's exchange writes these, and needs copies beside the feedback.
TIMESTAMP_FILE = "timestamp.txt"
SECRET_FILE = "submission_secret.txt"
EXCHANGE_FILES = (TIMESTAMP_FILE, SECRET_FILE)
MAX_EXCHANGE_FILE_BYTES = 1000


@dataclass(frozen=True)
class Submission:
    """One student's files for one assignment."""

    directory: Path
    timestamp_parser: TimestampParser = field(default_factory=TimestampParser)

    @property
    def is_symlink(self) -> bool:
        """Whether the submission's or the student's directory is a symbolic link."""
        return self.directory.is_symlink() or self.directory.parent.is_symlink()

    def find_notebooks(self) -> list[Path]:
        """Return the notebooks at any depth. Raises UserError if there are none, or too many."""
        if self.is_symlink:
            raise UserError("The submission's directory is a link, and links are not followed.")
        notebooks, entry_count = [], 0
        pending = [self.directory] if self.directory.is_dir() else []
        while pending:
            for entry in os.scandir(pending.pop()):
                if (entry_count := entry_count + 1) > MAX_FILES:
                    raise UserError(f"The submission holds more than {MAX_FILES:,} files.")
                if entry.name.startswith(IGNORED_PREFIXES):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(Path(entry))
                elif entry.is_file(follow_symlinks=False) and _is_notebook_file(Path(entry)):
                    notebooks.append(Path(entry))
        if len(notebooks) > MAX_NOTEBOOKS:
            raise UserError(f"The submission holds more than {MAX_NOTEBOOKS} notebooks.")
        if not notebooks:
            raise UserError("The submission holds no notebook (links are not followed).")
        return sorted(notebooks)

    def read_timestamp(self) -> datetime | None:
        """Return the submission time as naive UTC. Without timestamp.txt, it is unknown."""
        content = self._read_exchange_files().get(TIMESTAMP_FILE, b"")
        if not (text := content.decode("utf-8-sig", "replace").strip()):
            return None
        file_time = (self.directory / TIMESTAMP_FILE).stat().st_mtime
        try:
            return self.timestamp_parser.parse_timestamp(text, file_time)
        except (ValueError, OverflowError) as error:
            raise UserError(
                f"{TIMESTAMP_FILE} contains {text!r}: {error}. Write it like "
                "2027-01-31T17:00:00-05:00."
            ) from None

    def read_secret(self) -> str | None:
        """Return the token under which the exchange delivers feedback, if it gave one."""
        return self._read_exchange_files().get(SECRET_FILE, b"").decode(errors="replace") or None

    def copy_exchange_files(self, destination: Path) -> None:
        """Copy those of `EXCHANGE_FILES` that exist to the directory `destination`."""
        for name, content in self._read_exchange_files().items():
            write_atomically(destination / name, content)

    def compute_fingerprint(self) -> str:
        """Hash the exchange files, and the notebooks or the error from finding them.

        Stored results hold this value, so a change to the formula makes them all stale.
        """
        digest = hashlib.sha256(repr(self._read_exchange_files()).encode())
        try:
            notebooks = self.find_notebooks()
        except UserError as error:
            digest.update(str(error).encode())
            notebooks = []
        for path in notebooks:
            digest.update(os.fsencode(path.relative_to(self.directory)))
            try:
                digest.update(read_notebook_bytes(path))
            except UserError:  # another of the notebooks may still be graded
                digest.update(b"too large")
        return digest.hexdigest()

    def _read_exchange_files(self) -> dict[str, bytes]:
        paths = [] if self.is_symlink else [self.directory / name for name in EXCHANGE_FILES]
        files = (path for path in paths if not path.is_symlink() and path.is_file())
        return {f.name: f.read_bytes() for f in files if f.stat().st_size < MAX_EXCHANGE_FILE_BYTES}


def _is_notebook_file(path: Path) -> bool:
    return is_notebook(path.name, lambda: path.open("rb"))
