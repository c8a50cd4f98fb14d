"""The allowlist of files that are released beside a lesson's notebook."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from autograder.authoring.master import AUDIT_FILE, MISTAKES_FILE
from autograder.errors import UserError
from autograder.evaluation.key import KEY_FILE
from autograder.exercise.spec import CHECKS_FILE
from autograder.installation import list_visible_files
from autograder.notebook.lesson import Notebook, get_source

RELEASE_LIST_FILE = "release.txt"
PRIVATE_FILES = (MISTAKES_FILE, AUDIT_FILE, RELEASE_LIST_FILE)
# The target of an inline link or image, of a link definition, or of an HTML attribute.
LINK_TARGET = re.compile(
    r"""\]\(\s*<([^>]+)> | \]\(\s*((?:[^\s()]|\([^\s()]*\))+)
    | ^\s*\[[^\]]+\]:\s*(?:<([^>]+)>|(\S+))
    | (?:src|href)\s*=\s*(?:"([^"]+)|'([^']+)|([^\s>]+))""",
    re.MULTILINE | re.VERBOSE | re.IGNORECASE,
)
WRITEFILE_MAGIC = re.compile(r"\A\s*%%writefile +([^\s-]\S*)")
# NumPy's, PyTorch's, Matplotlib's, pandas' and joblib's functions that take an output path.
WRITER_NAME = re.compile(r"save(z|z_compressed|txt|fig)?|imsave|to_(csv|json|pickle)|dump")
MAGIC_LINE = re.compile(r"^([ \t]*)[%!].*", re.MULTILINE)


def select_support_files(
    directory: Path, student_notebook: Notebook, ignore_patterns: Sequence[str]
) -> list[Path]:
    """Return the files of the lesson in `directory` to release, as relative paths.

    They are checks.py, the matches of release.txt, and the files that `student_notebook` or a
    released Python file refers to. A notebook or a match of `ignore_patterns` is never selected.
    A file that the notebook writes is an output of the reference answers, so a reference in code
    does not select it.
    """
    candidates = {
        path
        for path in _list_files(directory)
        if path.suffix != ".ipynb"
        and not any(fnmatch(part, pattern) for part in path.parts for pattern in ignore_patterns)
    }
    names = {CHECKS_FILE, *_read_release_list(directory)}
    sources = []
    for cell in student_notebook["cells"]:
        if cell["cell_type"] == "code":
            sources.append(get_source(cell))
        else:
            names |= _find_link_targets(get_source(cell))
    output_names = _find_output_names(sources)
    candidates -= {p for p in candidates if _is_named(p, output_names) and not _is_named(p, names)}
    names.update(*(_find_code_references(source, package=Path()) for source in sources))
    selected: set[Path] = set()
    while found := {path for path in candidates - selected if _is_named(path, names)}:
        selected |= found
        for path in (path for path in found if path.suffix == ".py"):
            source = (directory / path).read_text("utf-8-sig", "replace")
            names |= _find_code_references(source, package=path.parent)
    return sorted(selected)


def describe_unreleased_files(directory: Path, release_directory: Path) -> str | None:
    """Name the files of the lesson in `directory` that are not in its release, if there are any."""
    names = [str(p) for p in _list_files(directory) if not (release_directory / p).exists()]
    if not names:
        return None
    return (
        f"{directory.name}: not released: {', '.join(names)}. A file is released if the lesson "
        f"links to it or reads it by name, or {RELEASE_LIST_FILE} lists it. Other notebooks and "
        "backups never are."
    )


def _list_files(directory: Path) -> list[Path]:
    """List the author's files, except for the hidden ones and `PRIVATE_FILES`."""
    return [p for p in list_visible_files(directory) if str(p) not in (KEY_FILE, *PRIVATE_FILES)]


def _read_release_list(directory: Path) -> set[str]:
    """Return the files that the lines of release.txt match: paths, directories or glob patterns."""
    list_file = directory / RELEASE_LIST_FILE
    text = list_file.read_text("utf-8-sig", "replace") if list_file.exists() else ""
    files, names = _list_files(directory), set()
    for line in map(str.strip, text.splitlines()):
        if not line or line.startswith("#"):
            continue
        pattern = Path(line).as_posix()
        matches = {
            file.as_posix()
            for file in files
            if file.is_relative_to(pattern) or fnmatch(file.as_posix(), pattern)
        }
        if not matches:
            raise UserError(f"{list_file}: the line {line!r} matches no file that can be released.")
        names |= matches
    return names


def _find_link_targets(markdown: str) -> set[str]:
    targets = ("".join(groups) for groups in LINK_TARGET.findall(markdown))
    return {unquote(re.split("[#?]", target)[0]).removeprefix("./") for target in targets}


def _find_code_references(source: str, package: Path) -> set[str]:
    """Return the string literals, the words of magics, and the paths of imported modules.

    `package` is the directory that relative imports start from.
    """
    names = {word for magic in MAGIC_LINE.finditer(source) for word in magic[0].split()}
    for node in ast.walk(_parse_code(source)):
        match node:
            case ast.Constant(str(text)):
                names.add(text)
            case ast.Import(aliases):
                names.update(*(_list_module_paths(alias.name.split(".")) for alias in aliases))
            case ast.ImportFrom(module, aliases, level):
                parts = [*package.parts[: len(package.parts) + 1 - level]] if level else []
                parts += module.split(".") if module else []
                names.update(*(_list_module_paths([*parts, alias.name]) for alias in aliases))
    return {name.removeprefix("./") for name in names}


def _find_output_names(sources: list[str]) -> set[str]:
    """Return the strings in the paths that the cells `sources` write, directly or by a variable."""
    names = {name for source in sources for name in WRITEFILE_MAGIC.findall(source)}
    nodes = [node for source in sources for node in ast.walk(_parse_code(source))]
    variables: dict[str, set[str]] = {}

    def collect_strings(expression: ast.expr) -> set[str]:
        match expression:
            case ast.Constant(str(text)):
                return {text.removeprefix("./")}
            case ast.Call(ast.Name("Path") | ast.Attribute(attr="Path" | "join"), arguments):
                return set().union(*map(collect_strings, arguments))
            case ast.BinOp(left, ast.Div(), right):
                return collect_strings(left) | collect_strings(right)
            case ast.Name(name):
                return variables.get(name, set())
        return set()

    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value):
                variables[name] = collect_strings(value)
            case ast.Call():
                names.update(*map(collect_strings, _list_output_arguments(node)))
    return names


def _list_output_arguments(call: ast.Call) -> list[ast.expr]:
    """List the expressions in `call` that can be the path of a file that it overwrites."""
    match call:
        case ast.Call(ast.Name("open"), [path, ast.Constant("w" | "wb" | "wt")]):
            return [path]
        case ast.Call(ast.Attribute(path, "write_text" | "write_bytes")):
            return [path]
        case ast.Call(ast.Attribute(attr=name), arguments) if WRITER_NAME.fullmatch(name):
            return arguments
    return []


def _parse_code(source: str) -> ast.Module:
    """Parse `source` without its magics. The body of a cell magic gives an empty module."""
    for text in (source, MAGIC_LINE.sub(r"\1pass", source)):
        with suppress(SyntaxError):
            return ast.parse(text)
    return ast.parse("")


def _list_module_paths(parts: list[str]) -> list[str]:
    """List the paths that the module with the dotted name `parts` and its packages can have."""
    prefixes = ("/".join(parts[: index + 1]) for index in range(len(parts)))
    return [prefix + suffix for prefix in prefixes for suffix in (".py", "/__init__.py")]


def _is_named(path: Path, names: set[str]) -> bool:
    """A path is named whole, or by all of its components, as in `Path("data") / "x.csv"`."""
    return path.as_posix() in names or names.issuperset(path.parts)
