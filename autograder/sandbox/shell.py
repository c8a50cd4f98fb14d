"""The IPython shell that runs cells, with interactive and network features disabled."""

import ast
import builtins
import linecache
import sys
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.pylabtools import import_pylab
from traitlets.config import Config

from autograder.notebook.code_analysis import strip_wrapper_magic

DISABLED_MAGICS = "pip conda mamba micromamba uv matplotlib timeit debug pdb load_ext autoreload"


def _ignore_call(*_: Any, **__: Any) -> None:
    return None


class Shell:
    """Creating one patches `builtins`, so it is only for a worker process."""

    def __init__(self) -> None:
        config = Config({"HistoryManager": {"enabled": False}})
        self._ipython: Any = InteractiveShell.instance(config=config)
        vars(self._ipython).update(system=_ignore_call, getoutput=_ignore_call)
        for name in DISABLED_MAGICS.split():
            self._ipython.register_magic_function(_ignore_call, "line_cell", name)
        self._ipython.register_magic_function(self._import_pylab, "line", "pylab")
        self.namespace: dict[str, Any] = self._ipython.user_ns
        self.namespace.update(exit=sys.exit, quit=sys.exit)
        vars(builtins).update(input=lambda *_: "", breakpoint=_ignore_call)
        vars(builtins).update(get_ipython=self._ipython.get_ipython)

    def parse_statements(self, source: str, file_name: str) -> list[ast.stmt]:
        """Return a cell's top-level statements. Tracebacks show its lines under `file_name`."""
        source = strip_wrapper_magic(source).lstrip("\n")  # line numbers as in a kernel
        try:
            tree = ast.parse(source, file_name)
        except SyntaxError:
            source = self._ipython.transform_cell(source)
            tree = ast.parse(source, file_name)
        linecache.cache[file_name] = (len(source), None, source.splitlines(True), file_name)
        return tree.body

    def execute_statement(self, statement: ast.stmt, file_name: str) -> None:
        """Execute one result of `parse_statements` in `namespace`."""
        exec(self._ipython.compile(ast.Module([statement], []), file_name, "exec"), self.namespace)

    def _import_pylab(self, arguments: str) -> None:
        """Run `%pylab` without its GUI backend, which this shell does not have."""
        import_pylab(self.namespace, import_all="--no-import-all" not in arguments)
