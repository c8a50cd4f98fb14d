"""Each statement of `REMOVED` runs with Colab's older libraries, and none of `MISTAKES` does."""

import linecache
import math

import numpy as np
import pytest
import torch

from autograder.evaluation.environment_errors import explain_environment_error

REMOVED = """
np.reshape(many, newshape=-1)
np.reshape(a=many, newshape=-1)
np.sum(i for i in many)
float(one)
[int(one * k) for k in many]
math.exp(one)
"%f" % one
many[0] = one
many[0] += one
many.flat[0] = one
np.trapz(many)
from numpy import row_stack
many.tostring()
np.percentile(many, 50, interpolation="linear")
np.cross([1, 2], [3, 4])
bool(np.array([]))
np.nonzero(np.array(1))
[1, 2][np.True_]
range(np.True_)
many.astype(np.integer)
np.convolve(many, one, mode="f")
np.searchsorted(many, 1, side="l")
np.fromstring(b"abcdefgh")
np.finfo(None)
torch.jit.trace(torch.tanh, torch.ones(1))
torch.qr(torch.eye(2))
torch.cholesky(torch.eye(2))
torch.ones(2).rename("N")
import cgi
import pandas; pandas.Series(many).fillna(method="ffill")
import pandas; pandas.DataFrame(many).applymap(abs)
import pandas; pandas.date_range("2027", periods=2, freq="H")
""".strip().splitlines()
MISTAKES = """
float(many)
math.tanh(many * 2)
many[0] = many
many[0] += many
np.tahn(many)
from numpy import tahn
np.float(1)
np.product(many)
np.sum(many, dim=0)
np.reshape(many, shape_=1)
many.cumulate()
bool(many)
torch.symeig(torch.eye(2))
undefined
""".strip().splitlines()


def explain_statement(source):
    file_name = f"<{source}>"
    linecache.cache[file_name] = (len(source), None, [source], file_name)
    namespace = {"np": np, "torch": torch, "math": math, "one": np.ones(1), "many": np.ones(3)}
    try:
        exec(compile(source, file_name, "exec"), namespace)
    except Exception as error:
        return explain_environment_error(error)
    pytest.fail(f"{source} raised no exception")


@pytest.mark.parametrize("source", REMOVED)
def test_a_removed_feature_is_inconclusive(source):
    assert explain_statement(source)


@pytest.mark.parametrize("source", MISTAKES)
def test_an_ordinary_mistake_is_conclusive(source):
    assert explain_statement(source) is None
