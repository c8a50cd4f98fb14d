"""The gradebook's URL, for a class whose path has characters that are special in a URL."""

import logging
from pathlib import Path
from urllib.parse import unquote

from autograder.atomic_write import write_atomically
from autograder.classroom.paths import ClassPaths

logger = logging.getLogger(__name__)

SQLITE_HEADER = b"SQLite format 3\0"
URL_ESCAPES = str.maketrans({"%": "%25", "?": "%3F"})  # SQLAlchemy interprets only these


def format_gradebook_url(paths: ClassPaths) -> str:
    """Return the SQLAlchemy URL of `paths.gradebook_file`."""
    return f"sqlite:///{str(paths.gradebook_file).translate(URL_ESCAPES)}"


def recover_external_gradebook(paths: ClassPaths) -> None:
    """Copy in the gradebook that an unescaped URL put outside the class, once.

    Such a URL ends at the path's first "?". The file there is kept, since other classes may share
    it. It does not replace a newer gradebook in the class, and an older one is kept as a backup.
    """
    prefix, separator, _ = str(paths.gradebook_file).partition("?")
    external, internal = Path(unquote(prefix)), paths.gradebook_file
    if not (separator and external.is_file()) or paths.gradebook_recovery_file.exists():
        return
    is_newer = not internal.exists() or external.stat().st_mtime > internal.stat().st_mtime
    if is_newer and (content := external.read_bytes()).startswith(SQLITE_HEADER):
        if internal.exists():
            write_atomically(paths.gradebook_backup_file, internal.read_bytes())
        write_atomically(internal, content)
        logger.warning("The gradebook was outside the class. Copied %s to %s.", external, internal)
    write_atomically(paths.gradebook_recovery_file, bytes(external))
