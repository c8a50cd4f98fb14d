"""Recognizing an exception that the student's own kernel may not have raised.

The reference is Colab, with NumPy 2.0 and PyTorch 2.8. What also fails there is a wrong answer.
"""

import ast
import linecache
import re
from itertools import islice
from types import ModuleType, TracebackType

import numpy as np

from autograder.evaluation.removed_apis import is_removed_attribute, is_removed_behavior

MAX_CHAIN_LENGTH = 10
# Their removals are not catalogued, so any missing attribute may be one.
OTHER_LIBRARIES = ("scipy", "pandas", "sklearn", "matplotlib")
# The libraries raise these as plain TypeError or RuntimeError, so only the text identifies them.
SCALAR_CONVERSION = re.compile(
    r"only 0-dimensional arrays can be|requires a real number, not numpy\.ndarray"
    r"|Error setting single item of array"
)
NO_GPU = re.compile(r"no NVIDIA driver|not compiled with CUDA|No CUDA GPUs|access accelerator")
OTHER_VERSION = "It uses a feature that older library versions have, and the grader's do not."


def explain_environment_error(error: BaseException) -> str | None:
    """Return how the grader's environment may have caused `error`, or None if it did not."""
    cause: BaseException | None = error
    for _ in range(MAX_CHAIN_LENGTH):
        if cause is None:
            break
        if reason := _explain_exception(cause, cause.__traceback__ or error.__traceback__):
            return reason
        cause = cause.__cause__ or cause.__context__
    return None


def _explain_exception(error: BaseException, trace: TracebackType | None) -> str | None:
    match error:
        case ModuleNotFoundError():
            return f"It needs the module `{error.name}`, which the grader does not have."
        case ImportError():
            name = getattr(error, "name_from", None)
            is_changed = not name or _may_be_removed(error.name or "", name)
        case AttributeError(name=str(name), obj=ModuleType() as module):
            is_changed = _may_be_removed(module.__name__, name)
        case AttributeError(name=str(name), obj=value):
            owners = (type(value).__module__, type(value).__name__)
            is_changed = any(_may_be_removed(owner, name) for owner in owners)
        case OSError():
            return "It needs a file, a process or the network, which grading does not provide."
        case _ if type(error).__module__.startswith(("torch._dynamo", "torch._inductor")):
            return "It needs `torch.compile`, which grading does not provide."
        case _ if NO_GPU.search(str(error)):
            return "It needs a GPU, which grading does not provide."
        case _ if SCALAR_CONVERSION.search(str(error)):
            is_changed = not _is_converting_many_elements(trace)
        case _:
            is_changed = is_removed_behavior(str(error))
    return OTHER_VERSION if is_changed else None


def _may_be_removed(owner: str, name: str) -> bool:
    return owner.partition(".")[0] in OTHER_LIBRARIES or is_removed_attribute(owner, name)


def _is_converting_many_elements(trace: TracebackType | None) -> bool:
    """NumPy 2.0 converts only an array of one element, but the message is the same for any size.

    The failed operation's operands are therefore evaluated again.
    """
    try:
        while trace and trace.tb_next:
            trace = trace.tb_next
        assert trace
        variables = trace.tb_frame.f_globals | dict(trace.tb_frame.f_locals)
        operands = [eval(ast.unparse(node), variables) for node in _find_operands(trace)]
    except Exception:
        return False
    arrays = [operand for operand in operands if isinstance(operand, np.ndarray)]
    return bool(arrays) and all(array.size != 1 for array in arrays)


def _find_operands(trace: TracebackType) -> list[ast.expr]:
    """Return the arguments of the call that failed, or the value of the assignment."""
    code = trace.tb_frame.f_code
    span = next(islice(code.co_positions(), trace.tb_lasti // 2, None))

    def is_failed(node: ast.expr) -> bool:
        return (node.lineno, node.end_lineno, node.col_offset, node.end_col_offset) == span

    for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
        match node:
            case ast.Call() if is_failed(node):
                return node.args
            case ast.Assign([target], value) | ast.AugAssign(target, _, value) if is_failed(target):
                return [value]
    return []
