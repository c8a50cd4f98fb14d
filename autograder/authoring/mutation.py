"""Generating mutants: single syntactic changes to the solution lines of a reference cell."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

OPERATOR_SWAPS: dict[type, list[type]] = {
    ast.Add: [ast.Sub, ast.Mult],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Add, ast.Div, ast.MatMult],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Mult],
    ast.Mod: [ast.FloorDiv],
    ast.Pow: [ast.Mult],
    ast.MatMult: [ast.Mult],
    ast.BitAnd: [ast.BitOr],
    ast.BitOr: [ast.BitAnd],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.Gt],
    ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.Lt],
    ast.GtE: [ast.Gt, ast.Lt],
    ast.Eq: [ast.NotEq],
    ast.NotEq: [ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
METHOD_SWAPS = {"sum": "mean", "mean": "sum", "max": "min", "min": "max", "argmax": "argmin"}
DELETABLE_STATEMENTS = (ast.Assign, ast.AugAssign, ast.Expr, ast.Break, ast.Continue)
SUBSTITUTE_COUNT = 2  # the number of other names that replace each variable or dict key


@dataclass(frozen=True)
class Mutant:
    """A mutated cell. audit.toml refers to it by `change`."""

    change: str  # "original line → mutated line"
    source: str


def generate_mutants(source: str) -> list[Mutant]:
    """Return every distinct mutant of the lines between the solution delimiters of `source`."""
    tree = ast.parse(source)
    solution_lines = _find_solution_lines(source)
    original = ast.unparse(tree)
    mutants: dict[str, Mutant] = {}
    for parent in list(ast.walk(tree)):
        for container, key, node in _iter_children(parent):
            if getattr(node, "lineno", None) not in solution_lines:
                continue
            for replacement in _generate_replacements(node, tree):
                container[key] = replacement
                mutated = ast.unparse(ast.fix_missing_locations(tree))
                container[key] = node
                if mutated != original:
                    mutants.setdefault(
                        mutated, Mutant(_describe_change(original, mutated), mutated)
                    )
    return list(mutants.values())


def _find_solution_lines(source: str) -> set[int]:
    is_inside, lines = "BEGIN SOLUTION" not in source, set()
    for number, line in enumerate(source.splitlines(), 1):
        is_inside = "BEGIN SOLUTION" in line or (is_inside and "END SOLUTION" not in line)
        if is_inside:
            lines.add(number)
    return lines


def _iter_children(parent: ast.AST) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each child with the container and key through which it can be replaced."""
    for name, value in ast.iter_fields(parent):
        if isinstance(value, list):
            yield from ((value, index, child) for index, child in enumerate(value))
        else:
            yield vars(parent), name, value


def _copy_node(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _generate_replacements(node: Any, tree: ast.AST) -> Iterator[Any]:
    if isinstance(node, DELETABLE_STATEMENTS):
        yield ast.Pass()
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        yield from (_copy_node(node, op=op()) for op in OPERATOR_SWAPS.get(type(node.op), []))
    match node:
        case ast.BinOp(left, op, right):
            yield from (left, right)
            if not isinstance(op, ast.Add | ast.Mult | ast.BitAnd | ast.BitOr):
                yield ast.BinOp(right, op, left)
            if isinstance(op, ast.MatMult):
                yield ast.BinOp(left, op, ast.Attribute(right, "T"))
        case ast.AugAssign(target, _, value):
            yield ast.Assign([target], value)
        case ast.Compare(_, [op]):
            yield from (
                _copy_node(node, ops=[other()]) for other in OPERATOR_SWAPS.get(type(op), [])
            )
        case ast.UnaryOp(_, operand) | ast.Attribute(operand, "T" | "mT"):
            yield operand
        case ast.Attribute(_, attr) if attr in METHOD_SWAPS:
            yield _copy_node(node, attr=METHOD_SWAPS[attr])
        case ast.Call(function, arguments, keywords):
            if len(arguments) == 1 and not isinstance(arguments[0], ast.Starred):
                yield arguments[0]
            if isinstance(function, ast.Attribute):
                yield function.value
            yield from (
                _copy_node(node, keywords=[k for k in keywords if k is not d]) for d in keywords
            )
        case ast.Tuple([first, second, *rest]) | ast.List([first, second, *rest]):
            yield _copy_node(node, elts=[second, first, *rest])
        case ast.Constant(bool(flag)):
            yield ast.Constant(not flag)
        case ast.Constant(int(number) | float(number)):
            yield from (ast.Constant(number + 1), ast.Constant(number - 1))
        case ast.Constant(str(text)):
            yield from map(ast.Constant, _find_nearest_names(text, node, _list_string_keys(tree)))
        case ast.Name(name, ast.Load()) if name in {other for other, _ in _list_variables(tree)}:
            yield from map(ast.Name, _find_nearest_names(name, node, _list_variables(tree)))


def _list_variables(tree: ast.AST) -> list[tuple[str, Any]]:
    return [
        (node.arg if isinstance(node, ast.arg) else node.id, node)
        for node in ast.walk(tree)
        if isinstance(node, ast.arg) or isinstance(node, ast.Name) and type(node.ctx) is ast.Store
    ]


def _list_string_keys(tree: ast.AST) -> list[tuple[str, Any]]:
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return [(c.value, c) for c in constants if isinstance(c.value, str) and c.value.isidentifier()]


def _find_nearest_names(name: str, use: Any, candidates: list[tuple[str, Any]]) -> list[str]:
    """Return the names defined most recently above `use`, which are the likeliest typos."""
    above = [(node.lineno, other) for other, node in candidates if node.lineno < use.lineno]
    same_line = [(0, other) for other, node in candidates if node.lineno == use.lineno]
    names = dict.fromkeys(other for _, other in sorted(above, reverse=True) + same_line)
    return [other for other in names if other not in (name, "_", "self")][:SUBSTITUTE_COUNT]


def _describe_change(original: str, mutated: str) -> str:
    pairs = zip(original.splitlines(), mutated.splitlines(), strict=False)
    before, after = next(pair for pair in pairs if pair[0] != pair[1])
    return f"{before.strip()} → {after.strip()}"
