"""File writes that a killed process or a full disk cannot leave incomplete."""

from pathlib import Path


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` with `content`, creating its parent directories. Text is written as UTF-8."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.name}.partial")
    try:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
