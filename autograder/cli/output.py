"""Formatting text for a terminal."""

import codecs
import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

ASCII_SYMBOLS = {"✓": "+", "✗": "x", "○": "o"}


def configure_stdout() -> None:
    """Print `ASCII_SYMBOLS` on a console that cannot encode the verdicts' symbols."""

    def replace_symbols(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        characters = error.object[error.start : error.end]
        return "".join(ASCII_SYMBOLS.get(character, "?") for character in characters), error.end

    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("ascii_symbols", replace_symbols)
        sys.stdout.reconfigure(errors="ascii_symbols")


def format_table(rows: Sequence[Sequence[object]]) -> str:
    """Align the columns that contain a number to the right, and the others to the left."""
    columns = []
    for column in zip(*rows, strict=True):
        texts = [f"{value:g}" if isinstance(value, float) else str(value) for value in column]
        is_numeric = any(isinstance(value, int | float) for value in column)
        width = max(map(len, texts))
        columns.append([text.rjust(width) if is_numeric else text.ljust(width) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def format_path(path: Path) -> str:
    """Return `path` relative to the working directory if it is inside it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def escape_unprintable(text: str) -> str:
    """Replace control characters with "?", since students choose their file names."""
    return "".join(character if character.isprintable() else "?" for character in text)


def print_error(message: str) -> None:
    """Print `message` to standard error, after the program's name."""
    print(f"rnn-course: {message}", file=sys.stderr)


def print_list(heading: str, items: Iterable[str]) -> None:
    """Print `items` under `heading` with their count, or nothing if there are none."""
    if lines := [f"  {escape_unprintable(item)}" for item in items]:
        print(f"{heading} ({len(lines)}):", *lines, sep="\n")


def print_reasons(heading: str, reasons: dict[str, str]) -> None:
    """Print a list of students, each with its entry in `reasons`."""
    print_list(heading, (f"{student}: {reason}" for student, reason in sorted(reasons.items())))
