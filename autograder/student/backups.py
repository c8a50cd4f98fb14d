"""Backups of the files that a command replaces."""

import itertools
import re
from pathlib import Path

BACKUP_STEM = re.compile(r".+-old-\d+")


def rename_to_backup(path: Path) -> Path:
    """Rename `path` to the first unused `<stem>-old-<n><suffix>`, and return that."""
    candidates = (path.with_stem(f"{path.stem}-old-{n}") for n in itertools.count(1))
    return path.rename(next(c for c in candidates if not c.exists(follow_symlinks=False)))


def is_backup(path: Path) -> bool:
    """Return whether `path` has a name that `rename_to_backup` generates."""
    return bool(BACKUP_STEM.fullmatch(path.stem))
