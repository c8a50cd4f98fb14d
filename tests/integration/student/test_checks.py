"""The checks in a running notebook, and `rnn-course check` on one lesson."""

import subprocess
import sys

from support.classes import REFERENCE_ANSWERS
from support.commands import run_cli
from support.kernels import execute_notebook, get_stdout
from support.notebooks import find_cell, insert_cells, make_code_cell
from support.submissions import HELPER, USES_HELPER, WRONG_LAYER


def test_the_notebook_the_command_and_the_feedback_show_the_same_verdicts(
    toy, lesson, save_notebook
):
    notebook = toy.make_solved_notebook(
        layer="def layer(x, W):\n    print('got', x.shape)\n    return np.tanh(x @ W)",
        layer_backward=REFERENCE_ANSWERS["layer_backward"].replace("h**2", "h"),
        running_total="def running_total(xs):\n\n    return xs.cumulate()",
    )
    save_notebook(notebook)
    toy.submit("sample", notebook)
    toy.run_cli("grade")
    output = run_cli("check", "toy/toy.ipynb", cwd=lesson.parent, status=1)
    executed = execute_notebook(notebook, lesson)
    for name in REFERENCE_ANSWERS:
        [display] = find_cell(executed, name).outputs
        assert display.data["text/plain"] in output
        assert display.data["text/html"] in toy.read_feedback("sample")
    assert "Each row of `W` belongs to one output." in output
    assert "in `running_total`, at line 3 of its cell: `return xs.cumulate()`" in output


def test_the_notebook_reports_a_backward_pass_that_matches_a_wrong_forward(pristine_toy, lesson):
    notebook = pristine_toy.make_solved_notebook(
        layer=WRONG_LAYER,
        layer_backward="def layer_backward(dh, x, h, W):\n    return dh @ W, dh.T @ x",
    )
    [display] = find_cell(execute_notebook(notebook, lesson), "layer_backward").outputs
    assert "exact gradient of your own `layer`" in display.data["text/plain"]


def test_the_last_cell_reports_a_helper_that_exists_only_in_the_kernel(
    pristine_toy, lesson, save_notebook
):
    notebook = pristine_toy.make_solved_notebook(layer=USES_HELPER)
    save_notebook(notebook)
    insert_cells(notebook, "layer-answer", make_code_cell(HELPER))
    output = get_stdout(execute_notebook(notebook, lesson).cells[-1])
    assert "layer passes in this kernel, but would not in grading" in output
    assert "name 'squash' is not defined" in output


def test_a_print_above_the_stub_is_shown(pristine_toy, lesson, save_notebook):
    stub = "def layer(x, W):\n    print('ndim is', x.ndim)\n    raise NotImplementedError()"
    notebook = pristine_toy.make_solved_notebook(layer=stub)
    save_notebook(notebook)
    expected = "○ layer: not answered yet\n  Your code printed:\n    ndim is 2"
    executed = execute_notebook(notebook, lesson)
    [display] = find_cell(executed, "layer").outputs
    assert display.data["text/plain"] == expected
    assert "<pre>ndim is 2" in display.data["text/html"]
    assert expected in get_stdout(executed.cells[-1])
    assert expected in run_cli("check", cwd=lesson, status=1)


def test_check_reports_what_would_differ_in_grading(pristine_toy, lesson, save_notebook):
    (lesson / "local.py").write_text("from numpy import cumsum")
    backward = REFERENCE_ANSWERS["layer_backward"]
    notebook = pristine_toy.make_solved_notebook(
        layer=f"import tornado\nwhile True: pass\n{REFERENCE_ANSWERS['layer']}",
        layer_backward=f"import subprocess\nsubprocess.run('true')\n{backward}",
        running_total="from local import cumsum\ndef running_total(xs): return cumsum(xs, 1)",
    )
    save_notebook(notebook)
    output = run_cli("check", cwd=lesson, status=1)
    assert "imports `tornado`, which the grader may lack" in output
    assert "ran past the limit of 10 seconds" in output
    assert "Operation not permitted" in output
    assert "No module named 'local'" in output
    assert "2 of 3 exercises correct" in output


def test_student_modules_import_neither_nbgrader_nor_the_confinement_libraries():
    program = "import sys, autograder.cli, autograder.student.progress; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "autograder.notebook_grader" in modules
    assert modules & {"nbgrader", "py_landlock", "pyseccomp", "torch", "sqlalchemy"} == set()


def test_the_check_and_the_dry_run_warn_of_features_that_grading_may_lack(
    pristine_toy, lesson, save_notebook
):
    """The installed NumPy has no `newshape`, so that branch is never taken."""
    answer = (
        "def layer(x, W):\n"
        "    np.core.numeric\n"
        "    return np.tanh(x @ W.T) if x.size else np.reshape(x, newshape=-1)"
    )
    save_notebook(notebook := pristine_toy.make_solved_notebook(layer=answer))
    [display] = find_cell(execute_notebook(notebook, lesson), "layer").outputs
    for output in (display.data["text/plain"], run_cli("check", cwd=lesson)):
        assert "✓ layer: correct" in output
        assert "`np.core.numeric` uses a deprecated feature" in output
        assert "The keyword `newshape` of `np.reshape` has been removed" in output
