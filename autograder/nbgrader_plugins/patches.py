"""Every patch of nbgrader. Each is needed because nbgrader has no configuration point for it.

A Jupyter server can hold other courses, so each patch acts only on a class of rnn-course.
"""

import functools
import glob
import importlib
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from nbgrader.apps import NbGraderAPI
from nbgrader.converters import BaseConverter
from nbgrader.server_extensions.formgrader.base import BaseHandler

from autograder.classroom.paths import ClassPaths
from autograder.nbgrader_plugins.totals import FinalScoreAPI

GLOBBING_MODULES = (
    *("apps.api", "converters.base", "utils"),
    *("exchange.default.collect", "exchange.default.list"),  # for an exchange inside the class
)
# The tables pass each score through this function, which turns null into 0. They divide the result
# to sort by it, and concatenate it to show it.
NULL_SCORE_SCRIPT = """<script>
if (window.roundToPrecision) {
  const round = roundToPrecision;
  const dash = {[Symbol.toPrimitive]: (hint) => (hint === "number" ? -1 : "\\u2013")};
  roundToPrecision = (score, precision) => (score === null ? dash : round(score, precision));
}
</script>"""
WRAPPED_LOG_STYLE = "<style>.modal pre { white-space: pre-wrap; word-break: normal; }</style>"


def install_patches() -> None:
    """Apply the patches. Call it once."""
    _wrap_method(BaseConverter, "start", _start_converter)
    _wrap_method(BaseHandler, "render", _render_page)
    for name in vars(FinalScoreAPI):
        if name.startswith("get_"):
            _wrap_method(NbGraderAPI, name, _query_api)
    for name in GLOBBING_MODULES:
        vars(importlib.import_module(f"nbgrader.{name}"))["glob"] = SimpleNamespace(
            glob=_expand_pattern
        )


def _wrap_method(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    """Replace the method with `wrapper`, which gets the original as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def call_wrapper(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, call_wrapper)


def _start_converter(original: Any, converter: Any) -> None:
    """Run a `ConverterCommand` in place of the converter's loop, whose class is not configurable.

    That loop deletes the previous output before any plugin runs, skips renamed notebooks, copies
    every file that it finds, and ignores the errors of hooks.
    """
    if hasattr(converter.exporter_class, "run_command"):
        converter.exporter_class(parent=converter).run_command()
    else:
        original(converter)


def _query_api(original: Any, api: Any, *args: Any, **kwargs: Any) -> Any:
    """The formgrader instantiates `NbGraderAPI` itself, so it would not use a subclass."""
    if isinstance(api, FinalScoreAPI) or not _is_class(api.coursedir.root):
        return original(api, *args, **kwargs)
    return getattr(FinalScoreAPI.wrap_api(api), original.__name__)(*args, **kwargs)


def _render_page(original: Any, handler: Any, *args: Any, **kwargs: Any) -> str:
    """Show a dash for no score, and wrap a dialog's log. The templates are not configurable."""
    page: str = original(handler, *args, **kwargs)
    if not _is_class(handler.coursedir.root):
        return page
    return page.replace("</head>", f"{NULL_SCORE_SCRIPT}{WRAPPED_LOG_STYLE}</head>", 1)


def _expand_pattern(pattern: str) -> list[str]:
    """nbgrader starts its patterns with the course's path, without escaping `[`, `*` or `?`."""
    for root in map(str, Path(pattern).parents):
        if glob.escape(root) != root and pattern.startswith(root) and _is_class(root):
            pattern = glob.escape(root) + pattern.removeprefix(root)
            break
    return glob.glob(pattern)  # noqa: PTH207


def _is_class(root: str) -> bool:
    return ClassPaths(Path(root)).is_class
