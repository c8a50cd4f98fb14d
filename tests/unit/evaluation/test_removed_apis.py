import pytest

from autograder.evaluation.removed_apis import warn_of_removed_apis
from support.tiny_exercise import score_answer

FLATTEN = "def flatten(x): return np.reshape(x, newshape=-1)"


@pytest.mark.parametrize(
    "sources, expected",
    [
        ([FLATTEN, "def f(x): return flatten(x)"], ["The keyword `newshape` of `np.reshape`"]),
        (["@torch.jit.script\ndef f(x): return x"], ["`torch.jit.script`"]),
        ([FLATTEN, "def f(x): return np.reshape(x, shape=-1)"], []),
        ([FLATTEN, "def f(x): return flatten(x)", "def flatten(x): return x.ravel()"], []),
    ],
    ids=["helper", "decorator", "unused", "redefined"],
)
def test_only_the_current_dependencies_of_the_answer_are_searched(sources, expected):
    warnings = warn_of_removed_apis(sources, 'check("f", f)')
    assert [warning.partition(" has been removed")[0] for warning in warnings] == expected


@pytest.mark.parametrize("module, expected_count", [("__main__", 1), ("library", 0)])
def test_a_deprecation_in_the_notebook_is_noted_once_and_costs_nothing(module, expected_count):
    namespace = {"__name__": module}
    exec(
        "def answer(xs):\n    import warnings\n"
        "    warnings.warn('It is old. Use another.', DeprecationWarning)\n"
        "    return xs.cumsum(axis=1), xs.sum(axis=0)",
        namespace,
    )
    verdict = score_answer(namespace["answer"])
    assert verdict.passed
    assert ["deprecated feature (It is old)" in n for n in verdict.notes] == [True] * expected_count
