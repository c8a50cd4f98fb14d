"""Skipping the rest of a cell at `check.needs(...)`. An exception would also stop Run All."""

import ast
from collections.abc import Callable
from typing import Any

# Takes the arguments of `check.needs`, and returns the text to print instead of running the cell.
SkipPolicy = Callable[[list[str]], str | None]


class CellSkipper(ast.NodeTransformer):
    """An IPython AST transformer that replaces a skipped cell's code with a `print`."""

    def __init__(self, get_skip_message: SkipPolicy) -> None:
        self._get_skip_message = get_skip_message

    def register(self, shell: Any) -> None:
        """Add this transformer to the IPython `shell`, in place of any earlier one."""
        others = [t for t in shell.ast_transformers if not isinstance(t, CellSkipper)]
        shell.ast_transformers = [*others, self]

    def visit_Module(self, node: ast.Module) -> ast.Module:
        """Truncate the cell at its `check.needs` statement if the policy returns a message."""
        for index, statement in enumerate(node.body):
            match statement:
                case ast.Expr(ast.Call(ast.Attribute(ast.Name("check"), "needs"), arguments)):
                    names = [str(a.value) for a in arguments if isinstance(a, ast.Constant)]
                    if message := self._get_skip_message(names):
                        node.body[index:] = ast.parse(f"print({message!r})").body
                        break
                case ast.Expr(ast.Call(ast.Name("check"))):
                    break  # it has not run yet, and may change the policy's answer
        return node
