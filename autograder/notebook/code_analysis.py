"""Static analysis of a code cell: the names that it defines, uses and imports."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass, field

from autograder.notebook.statements import Statement, collect_names

# These cell magics run the cell's body as usual.
WRAPPER_MAGIC = re.compile(r"\A(\s*)%%(?:time|capture|prun)\b.*")
WRITEFILE_MAGIC = re.compile(r"""\s*%%(?:writefile|file)(?:[ \t]+-\S+)*[ \t]+["']?([^\s"']+)""")
TIME_MAGIC = re.compile(r"^([ \t]*)%time[ \t]+(?=\w)", re.MULTILINE)
STAR_IMPORT_MAGIC = re.compile(r"^([ \t]*)%(?:run|pylab)\b.*$", re.MULTILINE)
MAGIC_LINE = re.compile(r"^([ \t]*)(?:\w+[ \t]*=[ \t]*)?[%!](?!=).*$", re.MULTILINE)
DEFINITION = re.compile(r"^(?:def|class)[ \t]+(\w+)", re.MULTILINE)

# Keeps a student's SyntaxWarning, such as an invalid escape, off the instructor's terminal.
warnings.filterwarnings("ignore", module="<cell>")


@dataclass
class CodeAnalysis:
    """The top-level names of one cell."""

    # Each name with the last statement that binds it, or None if the cell has a syntax error.
    definitions: dict[str, ast.stmt | None] = field(default_factory=dict)
    used_names: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)
    has_magics: bool = False  # of the kinds that the sandbox may disable
    statements: list[Statement] = field(default_factory=list)  # empty for another cell magic
    written_file: str | None = None  # the argument of `%%writefile`

    def dump_definition(self, name: str) -> str:
        """Return the syntax tree that binds `name` as text, without spacing and comments."""
        node = self.definitions[name]
        return dump_node(node) if node else ""

    def is_stub(self, name: str) -> bool:
        """Return whether the functions in the definition of `name` do nothing but raise."""
        nodes = ast.walk(self.definitions[name] or ast.Pass())
        bodies = [node.body for node in nodes if isinstance(node, ast.FunctionDef)]
        statements = [statement for body in bodies for statement in body]
        is_trivial = all(isinstance(s, ast.Expr | ast.Pass | ast.Raise) for s in statements)
        return is_trivial and any(isinstance(s, ast.Raise) for s in statements)


def analyze_code(source: str) -> CodeAnalysis:
    """Analyze `source`, which may contain IPython magics or syntax errors."""
    if writefile := WRITEFILE_MAGIC.match(source):
        return CodeAnalysis(written_file=writefile[1])
    analysis, source = CodeAnalysis(), strip_wrapper_magic(source)
    if source.lstrip().startswith("%%"):
        return CodeAnalysis(has_magics=True)
    tree = _parse_source(source)
    if tree is None:
        tree = _parse_source(_replace_magics(textwrap.dedent(source)))
        analysis.has_magics = bool(MAGIC_LINE.search(source))
    if tree is None:  # the names still link the syntax error to its exercise
        analysis.definitions = dict.fromkeys(DEFINITION.findall(source))
        return analysis
    for statement in tree.body:
        _add_statement(analysis, statement)
    return analysis


def strip_wrapper_magic(source: str) -> str:
    """Blank a leading `%%time` or `%%capture`, so that each statement can run on its own."""
    return WRAPPER_MAGIC.sub(r"\1", source)


def dump_node(node: ast.AST) -> str:
    """Return the syntax tree `node` as text, which does not depend on spacing and comments."""
    try:
        return ast.dump(node)
    except RecursionError:
        return ""


def is_continuation(source: str) -> bool:
    """Return whether `source` is the second half of a cell that was split inside a function."""
    is_indented = source.lstrip("\n")[:1] in (" ", "\t")
    if not is_indented or DEFINITION.search(textwrap.dedent(source)):
        return False
    return bool(re.search(r"^[ \t]+return\b", source, re.MULTILINE))


def _parse_source(source: str) -> ast.Module | None:
    try:
        return ast.parse(source, "<cell>")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _replace_magics(source: str) -> str:
    """Replace each magic line with one Python statement that binds the same names."""
    source = STAR_IMPORT_MAGIC.sub(r"\1from builtins import *", TIME_MAGIC.sub(r"\1", source))
    return MAGIC_LINE.sub(r"\1pass", source)


def _add_statement(analysis: CodeAnalysis, node: ast.stmt) -> None:
    names = collect_names([node])
    analysis.statements.append(Statement(node, len(analysis.statements) + 1, names))
    analysis.used_names |= names.used
    analysis.definitions |= dict.fromkeys(names.bound, node)
    analysis.imports |= names.modules
