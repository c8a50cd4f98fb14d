import pytest

from autograder.notebook.code_analysis import analyze_code, is_continuation


@pytest.mark.parametrize(
    "source, definitions, used_names",
    [
        ("a, b = f(c)", {"a", "b"}, {"f", "c"}),
        ("def f(x):\n    y = g(x)\n    return y * K", {"f"}, {"g", "K"}),
        ("class Cell(Base):\n    def run(self):\n        return self", {"Cell"}, {"Base"}),
        ("import os.path, numpy as np\nfrom math import pi", {"os", "np", "pi"}, set()),
        ("def f(x):\n    return g(x", {"f"}, set()),
        ("%pip install x\nfiles = !ls\na = b", {"a"}, {"b"}),
    ],
    ids=["assignment", "function", "class", "imports", "syntax error", "magics"],
)
def test_top_level_names(source, definitions, used_names):
    analysis = analyze_code(source)
    assert (set(analysis.definitions), analysis.used_names) == (definitions, used_names)


def test_imports_include_those_inside_functions():
    source = "import os.path\ndef f():\n    from torch.nn import GRU"
    assert analyze_code(source).imports == {"os.path", "torch.nn"}


@pytest.mark.parametrize(
    "source, expected", [("%timeit f()", True), ("if a:\n    !ls", True), ("a = (b\n% c)", False)]
)
def test_has_magics(source, expected):
    assert analyze_code(source).has_magics is expected


@pytest.mark.parametrize(
    "body, expected",
    [
        ('"Docstring."; raise NotImplementedError()', True),
        ("y = x; raise NotImplementedError()", False),
        ("return x", False),
        ("pass", False),
    ],
)
def test_is_stub(body, expected):
    assert analyze_code(f"def f(x): {body}").is_stub("f") is expected


def test_dump_definition_ignores_only_spacing_and_comments():
    sources = ("a = 1 + 2", "a=1+2  # sum", "a = 2 + 1")
    original, reformatted, edited = (analyze_code(s).dump_definition("a") for s in sources)
    assert original == reformatted != edited


@pytest.mark.parametrize(
    "source, expected",
    [
        ("\n    y = x\n    return y", True),
        ("    print(y)", False),
        ("    def f(x):\n        return x", False),
        ("if a:\n    return y", False),
    ],
)
def test_is_continuation(source, expected):
    assert is_continuation(source) is expected
