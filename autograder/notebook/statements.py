"""Static analysis of one top-level statement: the global names that it binds, uses and modifies."""

import ast
import builtins
from dataclasses import dataclass, field

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
SCOPES = (*DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


@dataclass
class Names:
    """The effect of some code on the names of its scope."""

    bound: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    # Possibly changed in place, or through `global`. For a function: when it is called.
    modified: set[str] = field(default_factory=set)
    declared_global: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)  # imported, in any nested scope too
    has_star_import: bool = False


@dataclass(frozen=True, eq=False)
class Statement:
    """A top-level statement. `number` counts from 1 in its cell, as the sandbox does."""

    node: ast.stmt
    number: int
    names: Names

    @property
    def line_indices(self) -> range:
        """The indices of its lines in the cell, including decorators."""
        decorators = getattr(self.node, "decorator_list", [])
        first_line = min(node.lineno for node in (self.node, *decorators))
        return range(first_line - 1, self.node.end_lineno or first_line)

    def get_import_path(self, name: str) -> str | None:
        """Return the dotted path that the statement imports as `name`, or None if it does not."""
        prefix = f"{self.node.module}." if isinstance(self.node, ast.ImportFrom) else ""
        paths = {}
        for alias in self.node.names if isinstance(self.node, IMPORTS) else []:
            path = alias.name if alias.asname else alias.name.partition(".")[0]
            paths[alias.asname or path] = prefix + path
        return paths.get(name)


def collect_names(nodes: list[ast.AST]) -> Names:
    """Return the effect of `nodes` on their own scope. A nested scope's locals are omitted."""
    names, pending = Names(), list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, SCOPES):
            pending += _add_scope(names, node)
        else:
            _add_node(names, node)
            pending += ast.iter_child_nodes(node)
    return names


def _add_scope(names: Names, scope: ast.AST) -> list[ast.AST]:
    """Add the free names of `scope`, and return its parts that the enclosing scope evaluates."""
    inner = collect_names(list(ast.iter_child_nodes(scope)))
    # Methods do not see the names of their class's body.
    local = set() if isinstance(scope, ast.ClassDef) else inner.bound - inner.declared_global
    names.used |= inner.used - local
    names.modules |= inner.modules
    names.modified |= (inner.modified | (inner.bound & inner.declared_global)) - local
    if isinstance(scope, DEFINITIONS):
        names.bound.add(scope.name)
    if isinstance(scope, (*FUNCTIONS, ast.Lambda)):
        return [*scope.args.defaults, *filter(None, scope.args.kw_defaults)]
    return []


def _add_node(names: Names, node: ast.AST) -> None:
    match node:
        case ast.Name(name, ast.Load()):
            names.used.add(name)
        case ast.Name(name) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
            names.bound.add(name)
        case ast.Import(aliases):
            names.modules.update(alias.name for alias in aliases)
        case ast.ImportFrom(str(module)):
            names.modules.add(module)
        case ast.alias("*"):
            names.has_star_import = True
        case ast.alias(module, alias):
            names.bound.add(alias or module.partition(".")[0])
        case ast.Global(declared):
            names.declared_global.update(declared)
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            names.modified |= _get_base_names(node)
        case ast.Expr(ast.Call(ast.Attribute(receiver))):
            names.modified |= _get_base_names(receiver)
        case ast.Expr(ast.Call(ast.Name(function), arguments)) if not hasattr(builtins, function):
            names.modified.update(*map(_get_base_names, arguments))


def _get_base_names(node: ast.expr) -> set[str]:
    """Return {"a"} for `a.b[0]`, and an empty set if the expression does not start with a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
