"""The APIs of NumPy 2.0 and PyTorch 2.8 that the grader's versions lack, and warnings of them."""

import ast
import linecache
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from autograder.evaluation.case_result import MAX_WARNINGS
from autograder.notebook.code_analysis import analyze_code
from autograder.notebook.statements import Statement

# By the name of the module or type.
REMOVED_ATTRIBUTES = {
    "numpy": "chararray in1d row_stack trapz",
    "numpy.lib": "math",
    "numpy.linalg": "linalg",
    "ndarray": "tostring",
    "torch": "align_tensors",
    "torch.jit": "fork freeze interface load optimize_for_inference save script script_method "
    "trace trace_module wait",
    "Tensor": "align_as align_to has_names names refine_names rename rename_",
}
REMOVED_KEYWORDS = {
    "reshape": "a newshape",
    "array2string": "style",
    "corrcoef": "bias ddof",
    "save": "fix_imports",
    "fillna": "method downcast",  # pandas 2.2
    **dict.fromkeys(("percentile", "quantile", "nanpercentile", "nanquantile"), "interpolation"),
}
KEYWORD_ERROR = re.compile(r"(\w+)\(\) got .*keyword arguments?:? '(\w+)")
# The messages of calls that used to succeed.
REMOVED_BEHAVIORS = re.compile(
    r"Calling np\.sum\(generator\)"
    r"|Calling nonzero on 0d arrays"
    r"|The truth value of an empty array"
    r"|must be \(arrays of\) 3-dimensional vectors"
    r"|Converting .np\.\w+. or .np\.\w+. to a dtype"
    r"|'numpy\.bool' object cannot be interpreted as an integer|or slices, not numpy\.bool"
    r"|Use one of '(clip|valid)'|search side must be one of"
    r"|fromstring\(\) requires|dtype must not be None"
    r"|Invalid frequency: \d*[HTS]\b"
    r"|is now removed\. `torch\.(cholesky|qr)`"
)
MAY_USE_REMOVED_API = re.compile(
    r"newshape|reshape\(\s*a\s*=|\bjit\b"
)  # saves parsing most notebooks
ADVICE = "Replace it: grading uses the latest NumPy and PyTorch, where it may fail."


def is_removed_attribute(owner: str, name: str) -> bool:
    """Return whether the module or type called `owner` used to have the attribute `name`."""
    return name in REMOVED_ATTRIBUTES.get(owner, "").split()


def is_removed_behavior(message: str) -> bool:
    """Return whether `message` is that of an exception from a call that used to succeed."""
    if match := KEYWORD_ERROR.search(message):
        return match[2] in REMOVED_KEYWORDS.get(match[1], "").split()
    return bool(REMOVED_BEHAVIORS.search(message))


@contextmanager
def record_deprecations(messages: list[str]) -> Iterator[None]:
    """Append to `messages` each deprecation warning that is attributed to a notebook's line."""

    def record_warning(warning: Any, category: type, file_name: str, line: int, *_: Any) -> None:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename != file_name:
            frame = frame.f_back
        if frame and is_notebook_frame(frame) and len(messages) < MAX_WARNINGS:
            source = linecache.getline(file_name, line).strip()
            cause = re.split(r"(?<=\.)\s", str(warning))[0].strip().removesuffix(".")
            messages.append(f"`{source}` uses a deprecated feature ({cause}). {ADVICE}")

    with warnings.catch_warnings():
        warnings.showwarning = record_warning  # type: ignore[assignment]
        warnings.simplefilter("default", DeprecationWarning)
        warnings.simplefilter("default", FutureWarning)
        warnings.filterwarnings("default", ".*deprecated", UserWarning)  # PyTorch's category
        yield


def is_notebook_frame(frame: Any) -> bool:
    """Return whether `frame` runs code from a notebook's cell."""
    return frame.f_globals.get("__name__") == "__main__" and "__file__" not in frame.f_globals


def warn_of_removed_apis(sources: list[str], expression: str) -> list[str]:
    """Describe the removed APIs that `expression` depends on, once the cells `sources` have run.

    The old versions give no warning for these, so they are found in the source.
    """
    if not any(map(MAY_USE_REMOVED_API.search, sources)):
        return []
    definitions = {
        name: statement
        for source in sources
        for statement in _list_statements(source)
        for name in statement.names.bound
    }
    pending, uses = list(analyze_code(expression).used_names), set[str]()
    while pending:
        if statement := definitions.pop(pending.pop(), None):
            pending += statement.names.used
            uses.update(filter(None, map(_describe_removed_api, ast.walk(statement.node))))
    return [f"{use} has been removed from the library. {ADVICE}" for use in sorted(uses)]


@lru_cache(maxsize=1024)
def _list_statements(source: str) -> list[Statement]:
    return analyze_code(source).statements


def _describe_removed_api(node: ast.AST) -> str | None:
    match node:
        case ast.Call(ast.Attribute(attr="reshape") | ast.Name("reshape"), _, keywords):
            removed = (k.arg for k in keywords if k.arg in REMOVED_KEYWORDS["reshape"].split())
            return next((f"The keyword `{keyword}` of `np.reshape`" for keyword in removed), None)
        case ast.Attribute(ast.Attribute(attr="jit") | ast.Name("jit"), name):
            return f"`torch.jit.{name}`" if is_removed_attribute("torch.jit", name) else None
    return None
