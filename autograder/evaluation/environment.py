"""The numerical settings that checks run under, so that every machine gives the same results."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

NUMERICS_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
}
# Set in a sandbox worker. The grader sends the checks there, so a notebook's `Checker` is inactive.
SANDBOX_VARIABLE = "RNN_COURSE_SANDBOX"


@contextmanager
def use_standard_numerics() -> Iterator[None]:
    """Set float64, autograd and torch's seed, and silence warnings. Restores them on exit."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(np.errstate(all="ignore"))
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            stack.enter_context(torch.enable_grad())
            torch.set_default_dtype(torch.float64)
            torch.default_generator.manual_seed(0)
        yield
