"""The preprocessors that `configure_release` adds to nbgrader's `generate_assignment`."""

from typing import Any
from urllib.parse import unquote

from nbgrader.preprocessors import NbGraderPreprocessor

from autograder.notebook.lesson import EXPERIMENT_TAG

SKIP_TAG = "skip-execution"  # Validate and stock nbgrader skip such a cell; JupyterLab runs it
RELEASED_NOTEBOOK_METADATA = ("kernelspec", "language_info", "accelerator", "title", "authors")
RELEASED_SOLUTION_METADATA = ("nbgrader", "deletable", "editable")


class TagExperiments(NbGraderPreprocessor):
    """Adds `SKIP_TAG` to each experiment cell."""

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        """Tag `cell` in place."""
        tags = cell.metadata.get("tags", [])
        if EXPERIMENT_TAG in tags and SKIP_TAG not in tags:
            tags.append(SKIP_TAG)
        return cell, resources


class ClearSolutionData(NbGraderPreprocessor):
    """nbgrader clears a solution's source and outputs, but not its attachments or metadata."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        """Filter the notebook's metadata, where editors store widget states and outputs."""
        _filter_keys(nb.metadata, RELEASED_NOTEBOOK_METADATA)
        return super().preprocess(nb, resources)

    def preprocess_cell(self, cell: Any, resources: Any, index: int) -> tuple[Any, Any]:
        """Keep only the attachments that the released source of `cell` shows."""
        if cell.metadata.get("nbgrader", {}).get("solution"):
            _filter_keys(cell.metadata, RELEASED_SOLUTION_METADATA)
        attachments, source = cell.pop("attachments", {}), unquote(cell.source)
        if shown := {n: data for n, data in attachments.items() if f"attachment:{n}" in source}:
            cell["attachments"] = shown
        return cell, resources


def _filter_keys(metadata: dict[str, Any], keys: tuple[str, ...]) -> None:
    for key in metadata.keys() - keys:
        del metadata[key]
