import pytest

from autograder.notebook.reconstruction import CellMatcher, reconstruct_notebook
from autograder.notebook.reconstruction.hoisting import hoist_definitions
from autograder.notebook.reconstruction.model import RepairLog, copy_submitted_cell
from support.notebooks import make_code_cell
from support.tiny_lesson import (
    DOUBLE,
    EXPERIMENT,
    LESSON,
    NEGATE,
    SETUP,
    align_cells,
    make_solved_cells,
    parse_raw_cells,
)


def hoist_appended_cells(answers, *appended_sources):
    """Return the cell numbers in execution order, and the repairs. Appended cells start at 10."""
    answers = {NEGATE: LESSON[NEGATE].source} | answers
    alignment = align_cells([*make_solved_cells(answers), *map(make_code_cell, appended_sources)])
    indices = alignment.lesson_indices
    cells = [
        copy_submitted_cell(cell, LESSON[indices[cell]] if cell in indices else None)
        for cell in alignment.cells
    ]
    hoisted = hoist_definitions(alignment, cells, log := RepairLog())
    return [cell.number for cell in hoisted], log.repairs


def test_dependencies_are_hoisted_transitively():
    answers = {DOUBLE: "def double(x): return scale(x)"}
    numbers, repairs = hoist_appended_cells(answers, "def scale(x): return K * x", "K = 2", "Z = 0")
    assert numbers == [1, 2, 11, 10, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]
    assert repairs == [
        "Cell 11 was run early, since it defines `K`.",
        "Cell 10 was run early, since it defines `scale`.",
    ]


def test_shared_dependency_is_hoisted_once():
    answers = {DOUBLE: "def double(x): return K * x", NEGATE: "def negate(x): return x - K * x"}
    numbers, _ = hoist_appended_cells(answers, "K = 2")
    assert numbers == [1, 2, 10, 3, 4, 5, 6, 7, 8, 9, 10]


def test_mutually_recursive_dependencies_terminate():
    answers = {DOUBLE: "def double(x): return f(x)"}
    numbers, _ = hoist_appended_cells(answers, "def f(x): return g(x)", "def g(x): return f(x)")
    assert numbers == [1, 2, 11, 10, 3, 4, 5, 6, 7, 8, 9, 10, 11]


def test_name_that_is_defined_above_is_not_hoisted():
    numbers, repairs = hoist_appended_cells({DOUBLE: "def double(x): return B * x"}, "B = 0")
    assert (numbers, repairs) == (list(range(1, 11)), [])


@pytest.mark.parametrize(
    "expression, appended, expected",
    [
        ("K * x", "from numpy import *", ["double", "negate"]),
        ("K * x", "K, A = 2, 0", ["negate"]),
        ("K * x", "K = 2", []),
        ("display(x)", "from numpy import *", []),
    ],
    ids=["star import", "rebinding", "new name", "IPython's builtin"],
)
def test_a_failure_needs_review_if_hoisting_may_rebind_a_name(expression, appended, expected):
    answers = {
        DOUBLE: f"def double(x): return {expression}",
        NEGATE: "def negate(x): return -max(A, 0) * x",
    }
    cells = parse_raw_cells([*make_solved_cells(answers), make_code_cell(appended)])
    assert list(reconstruct_notebook(CellMatcher(LESSON), cells).review_reasons) == expected


def list_excerpts(sources):
    """Return the source of each inserted cell, when the lesson's cells have `sources`."""
    cells = parse_raw_cells(make_solved_cells(sources))
    notebook = reconstruct_notebook(CellMatcher(LESSON), cells)
    return [cell.source for cell in notebook.cells if cell.lesson_cell is None]


@pytest.mark.parametrize(
    "experiment, expression, expected",
    [
        ("grid = [1, 2]\ntrain(grid[0] + 1)", "grid", ["grid = [1, 2]"]),
        ("import numpy as np\nnp.save('a', 1)", "np.negative(x)", ["import numpy as np"]),
        ("from numpy import *\ntrain()", "sum(x, axis=0)", ["from numpy import *"]),
        ("K = 2\nZ = 0\n@cache\ndef f(): return K", "f()", ["K = 2\n@cache\ndef f(): return K"]),
        ("T = {}\nfor i in 'a': T[i] = 1\nprint(T)", "T", ["T = {}\nfor i in 'a': T[i] = 1"]),
        ("def f():\n global K\n K = 1\nf()", "K", ["def f():\n global K\n K = 1\nf()"]),
        ("%%time\nK = 2\n%time J = K\n!ls", "J", ["K = 2\n%time J = K"]),
        ("%%writefile a.py\nK = 2", "a.K", ["%%writefile a.py\nK = 2"]),
        ("A = 9", "A", ["A = 9"]),
        ("pass", "grid", ["grid = [1, 2]"]),
        ("K = train()", "[K for K in x]", []),
    ],
    ids=[
        *("released constant", "import", "star import", "helper", "modified in place", "global"),
        *("magics", "file", "rebinding", "deleted", "local name"),
    ],
)
def test_only_the_needed_statements_of_an_experiment_run(experiment, expression, expected):
    answer = f"def negate(x): return {expression}"
    assert list_excerpts({EXPERIMENT: experiment, NEGATE: answer}) == expected


def test_only_the_additions_to_a_locked_cell_run():
    setup = LESSON[SETUP].source.replace("A = 1", "A = 0\nK = 2")
    assert list_excerpts({SETUP: setup, DOUBLE: "def double(x): return A * K * x"}) == ["K = 2"]


def test_a_long_chain_of_statements_does_not_exceed_the_recursion_limit():
    chain = "\n".join(f"k{i} = k{i + 1}" for i in reversed(range(3000)))
    assert list_excerpts({EXPERIMENT: chain, NEGATE: "def negate(x): return k0"}) == [chain]
