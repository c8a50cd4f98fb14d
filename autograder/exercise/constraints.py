"""An exercise's constraints, which are enforced inside the student's process."""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any


class Fault(Exception):
    """Raised by a check to fail an answer. The student sees the message."""


@dataclass(frozen=True)
class Forbid:
    """Library `functions`, by dotted name, that an answer may not call. `why` is the message.

    `allowance` permits that many calls per input element. Finite differences need more than one
    call per element, and an analytic gradient needs fewer.

    Some forward passes call no listed function. An answer is therefore also called with a huge
    value in an input named in `upstream_gradients`, which a finite difference does not survive.
    A loss has no such input, so it is called with a huge offset on one named in `logits`.
    Its outputs must not depend on the notebook's functions named in `helpers` either.
    """

    functions: tuple[str, ...]
    why: str
    allowance: float = 0
    upstream_gradients: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()
    logits: tuple[str, ...] = ()

    def list_imported_functions(self) -> list[str]:
        """List the functions whose library is imported. Importing the others would be slow."""
        return [name for name in self.functions if name.partition(".")[0] in sys.modules]

    @contextmanager
    def enforce(self, input_size: int) -> Iterator[None]:
        """Raise Fault if the block makes more than `allowance * input_size` forbidden calls."""
        call_count, max_calls, is_active = 0, self.allowance * input_size, True

        def count_calls(function: Callable[..., Any]) -> Callable[..., Any]:
            def call_counted(*args: Any, **kwargs: Any) -> Any:
                nonlocal call_count
                if not is_active:  # a library that the block imported has kept this wrapper
                    return function(*args, **kwargs)
                call_count += 1
                if call_count > max_calls:
                    raise Fault(self.why)
                return function(*args, **kwargs)

            return call_counted

        with ExitStack() as patches:
            for dotted_name in self.list_imported_functions():
                package, *attributes, name = dotted_name.split(".")
                owner = functools.reduce(getattr, attributes, sys.modules[package])
                original = getattr(owner, name)
                patches.callback(setattr, owner, name, original)
                setattr(owner, name, counted := count_calls(original))
                patches.enter_context(patch_aliases(original, counted))
            try:
                yield
            finally:
                is_active = False
        if call_count > max_calls:  # the answer caught the first Fault
            raise Fault(self.why)


def get_notebook_namespace() -> dict[str, Any]:
    """Return the global variables of the notebook's cells, in a kernel or in the sandbox."""
    return vars(sys.modules["__main__"])


@contextmanager
def patch_aliases(original: Any, replacement: Any) -> Iterator[None]:
    """Rebind each of the notebook's names for `original`, as from `from numpy import tanh`."""
    namespace = get_notebook_namespace()
    aliases = [name for name, value in list(namespace.items()) if value is original]
    namespace.update(dict.fromkeys(aliases, replacement))
    try:
        yield
    finally:
        namespace.update(dict.fromkeys(aliases, original))
