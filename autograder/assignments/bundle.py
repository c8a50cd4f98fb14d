"""Selecting the files of `autograder` and `labkit` that a handout carries."""

import ast
import re
from pathlib import Path

from autograder.installation import find_package_directories, list_visible_files

# `student` and all that it may import. pyproject.toml restricts their imports and Python version.
HANDOUT_LAYERS = (
    *("student", "notebook_grader", "sandbox", "evaluation", "notebook", "exercise", "formats"),
    *("atomic_write", "errors", "installation", "serialization"),
)
DATASETS_MODULE = "datasets"


def list_package_files(lesson_code: str) -> dict[str, Path]:
    """Return the files to carry, by name in the handout. `lesson_code` selects the data sets."""
    directories = find_package_directories()
    autograder, labkit = directories["autograder"], directories["labkit"]
    autograder_files = [
        path
        for path in autograder.rglob("[!.]*.py")
        if path.relative_to(autograder).parts[0].removesuffix(".py")
        in ("__init__", *HANDOUT_LAYERS)
    ]
    unused = _find_unused_data_files(labkit, lesson_code)
    labkit_files = [labkit / p for p in list_visible_files(labkit) if p.name not in unused]
    return {
        path.relative_to(directory.parent).as_posix(): path
        for directory, paths in ((autograder, autograder_files), (labkit, labkit_files))
        for path in paths
    }


def _find_unused_data_files(labkit: Path, lesson_code: str) -> set[str]:
    """Return the string constants that occur only in loaders which no other code mentions."""
    loaders = labkit / f"{DATASETS_MODULE}.py"
    sources = [lesson_code, *(p.read_text("utf-8") for p in labkit.glob("*.py") if p != loaders)]
    mentioned = {word for s in sources if DATASETS_MODULE in s for word in re.findall(r"\w+", s)}
    tree = ast.parse(loaders.read_bytes())
    mentioned |= {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    used: set[str] = set()
    unused: set[str] = set()
    for statement in tree.body:
        is_unused = isinstance(statement, ast.FunctionDef) and statement.name not in mentioned
        constants = {str(n.value) for n in ast.walk(statement) if isinstance(n, ast.Constant)}
        (unused if is_unused else used).update(constants)
    return unused - used
