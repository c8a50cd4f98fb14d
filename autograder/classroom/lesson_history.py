"""Every source that an assignment's cells have had, so that old text is not read as an answer."""

from contextlib import suppress

from autograder.classroom.paths import ClassPaths
from autograder.evaluation.key import LessonKey
from autograder.formats.documents import UnreadableDocumentError, read_document, write_document
from autograder.formats.migrations import DocumentKind
from autograder.notebook.lesson import ReleasedSource, get_source


def load_lesson_history(paths: ClassPaths, assignment: str) -> list[ReleasedSource]:
    """Return the recorded sources of the cells of `assignment`, oldest first."""
    path = paths.get_lesson_history_file(assignment)
    cells = read_document(path, DocumentKind.LESSON_HISTORY)["cells"] if path.exists() else []
    return [ReleasedSource(cell["id"], cell["source"]) for cell in cells]


def update_lesson_history(paths: ClassPaths, assignment: str) -> None:
    """Record the cells of the released notebook in the public keys that exist now."""
    history = load_lesson_history(paths, assignment)
    updated = dict.fromkeys(history)
    for path in paths.get_public_key_files(assignment):
        with suppress(UnreadableDocumentError, KeyError, TypeError):  # it will be regenerated
            for cell in LessonKey.read(path).blank_notebook["cells"]:
                updated[ReleasedSource(cell.get("id", ""), get_source(cell))] = None
    if len(updated) > len(history):
        cells = [{"id": released.cell_id, "source": released.source} for released in updated]
        write_document(paths.get_lesson_history_file(assignment), {"cells": cells})
