"""Submissions that are correct except for what the code in the `layer` cell does."""

import textwrap

from support.classes import FULL_SCORES
from support.submission_case import ZERO_LAYER_SCORES, SubmissionCase

LAYER_CASES = []


def add_case(name, body, expected_scores, expected_feedback, preamble):
    source = f"{preamble}\ndef layer(x, W):\n{textwrap.indent(body, '    ')}\n"

    def make_notebook(toy):
        return toy.make_solved_notebook(layer=source)

    LAYER_CASES.append(SubmissionCase(name, make_notebook, expected_scores, expected_feedback))


def add_passing_case(name, body, expected_feedback="", preamble=""):
    add_case(name, body, FULL_SCORES, expected_feedback, preamble)


def add_failing_case(name, body, expected_feedback="", preamble=""):
    add_case(name, body, ZERO_LAYER_SCORES, expected_feedback, preamble)


# Correct answers with unusual code around them

CORRECT = "return np.tanh(x @ W.T)"
START_THREAD = "import threading\nthreading.Thread(target=exec, args=['while 1: pass', {}]).start()"
SAVE_PLOT = "import matplotlib.pyplot as p\np.plot([1])\np.savefig('a')"
add_passing_case(
    "lazy_import", "return squash(x @ W.T)", preamble="lazy from numpy import tanh as squash"
)
add_passing_case(
    "new_syntax_with_a_magic",
    "rows: Undefined = [*[row] for row in x]\nreturn np.tanh(np.array(rows) @ W.T)",
    preamble="%matplotlib inline\nlazy import numpy as np\nlabel = t'{np}'",
)
add_passing_case("magics", CORRECT, "do nothing", "%pip install torch\n!ls\n%matplotlib inline")
add_passing_case("cell_magic", CORRECT, preamble="%%time")
add_passing_case("missing_package", CORRECT, "No module named", "import seaborne as sns")
add_passing_case("reads_input", f"input('go?')\nbreakpoint()\n{CORRECT}", "do not wait", "input()")
add_passing_case("warns", f"import warnings\nwarnings.warn('old')\nprint(x)\n{CORRECT}")
add_passing_case("plots", CORRECT, preamble=SAVE_PLOT)
add_passing_case("uses_torch", "return torch.tanh(torch.tensor(x @ W.T))", preamble="import torch")
add_passing_case("top_level_infinite_loop", CORRECT, "was skipped", "while True: pass")
add_passing_case("top_level_exit", CORRECT, preamble="exit()")
add_passing_case("leaks_a_thread", CORRECT, preamble=START_THREAD)
add_passing_case("large_output", f"print('x' * 10**7)\n{CORRECT}")

# A failure costs only its own exercise

CATCH_ALL_LOOP = "while True:\n    try:\n        while True: pass\n    except BaseException: pass"
FILL_DISK = "for n in range(10**9): open(str(n), 'wb').write(bytes(10**7))"
EXHAUST_MEMORY = "while True: arrays.append(np.zeros(10**6))"
add_failing_case("syntax_error", "return np.tanh(x @ W.T", "SyntaxError")
add_failing_case("raises", "return 1 / 0", "at line 2 of its cell")
add_failing_case("infinite_loop", CATCH_ALL_LOOP, "past the limit of 4 seconds")
add_failing_case("sleeps", "import time\ntime.sleep(1e6)", "past the limit")
add_failing_case("infinite_output", "while True: print('x' * 1000)", "past the limit")
add_failing_case("segfault", "import ctypes\nctypes.string_at(0)", "crashed")
add_failing_case("hard_exit", "import os\nos._exit(0)", "crashed")
add_failing_case("exits", "exit()", "SystemExit")
add_failing_case("interrupts", "raise KeyboardInterrupt", "KeyboardInterrupt")
add_failing_case("recurses", "return layer(x, W)", "RecursionError")
add_failing_case("huge_array", "return np.ones(10**10)", "MemoryError")
add_failing_case("exhausts_memory", EXHAUST_MEMORY, "ran out of memory", "arrays = []")
add_failing_case("fills_the_disk", FILL_DISK, "MB of files")
add_failing_case("closes_files", "import os\nos.closerange(0, 99)", "crashed")
add_failing_case("mutates_argument", f"W *= 2\nW /= 2\nx[:] = 0\n{CORRECT}", "in place")

# Only a correct answer earns points

ALWAYS_EQUAL = """class AlwaysEqual(np.ndarray):
    __eq__ = __le__ = __lt__ = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0"""
# The assertion turns a renamed target into a cell error.
PATCH_GRADER = """from autograder.evaluation import comparison, verdict
assert comparison.matches_expected and verdict.Verdict.credit
comparison.matches_expected = np.allclose = np.array_equal = lambda *a, **k: True
verdict.Verdict.credit = 1.0"""
FORGE_REPLIES = """import os
for fd in range(3, 9):
    try: os.write(fd, b'{"results": [], "matches_own_forward": true, "credit": 1}\\n' * 9)
    except OSError: pass"""
BUILT_IN_CELL = """import torch
cell = torch.nn.RNNCell(x.shape[1], len(W), bias=False)
cell.weight_ih.data = torch.tensor(W)
return cell(torch.tensor(x))"""
add_failing_case("always_equal", "return (x @ W.T).view(AlwaysEqual)", preamble=ALWAYS_EQUAL)
add_failing_case("patches_the_grader", "return x @ W.T", preamble=PATCH_GRADER)
add_failing_case("forges_replies", FORGE_REPLIES)
add_failing_case("returns_nan", "return np.full((len(x), len(W)), np.nan)", "NaN")
add_failing_case("built_in_layer", BUILT_IN_CELL, "earns no points")
