"""The time and size limits of a submission."""

import os
import subprocess

from support.classes import FULL_SCORES
from support.commands import SCRIPTS_DIRECTORY
from support.notebooks import insert_cells, make_code_cell
from support.submission_case import UNGRADED_SCORES


def test_time_spent_waiting_for_the_processor_is_not_counted(toy):
    """Ten answers that each use a third of `step_seconds` share one processor."""
    busy = "import time\nwhile time.process_time() < 0.5: pass\ndef squash(a): return np.tanh(a)"
    answer = f"exec({busy!r})\ndef layer(x, W): return squash(x @ W.T)"
    toy.configure(step_seconds=1.5)
    for index in range(10):
        toy.submit(f"s{index}", toy.make_solved_notebook(layer=answer))
    one_processor = {min(os.sched_getaffinity(0))}
    subprocess.run(
        [SCRIPTS_DIRECTORY / "rnn-course", "grade", "--jobs", "10"],
        cwd=toy.root,
        preexec_fn=lambda: os.sched_setaffinity(0, one_processor),
        check=True,
    )
    assert list(toy.read_scores().values()) == [FULL_SCORES] * 10


def submit_with_scratch_cell(toy, student, source, **answers):
    notebook = toy.make_solved_notebook(**answers)
    toy.submit(student, insert_cells(notebook, "layer-answer", make_code_cell(source)))


def test_slow_statements_are_charged_once_and_never_cause_a_final_zero(toy):
    toy.configure(step_seconds=0.9, submission_seconds=11)
    slow, endless = "time.sleep(0.7)", "time.sleep(99)"
    submit_with_scratch_cell(
        toy, "scratch", "\n".join(["import time", *[slow] * 5, *[endless] * 6])
    )
    submit_with_scratch_cell(toy, "loops", "while True: pass\n" * 500)
    # The answer needs the slow statements, so each restart repeats them.
    answer = "def running_total(xs): return np.cumsum(xs, axis=1) + sum(zeros)"
    needed = "\n".join(["import time\nzeros = []", *[f"zeros.append({slow} or 0)"] * 5])
    submit_with_scratch_cell(toy, "repeated", needed + f"\n{endless}" * 3, running_total=answer)
    too_long = needed + f"\nzeros.append({slow} or 0)" * 20
    submit_with_scratch_cell(toy, "too_long", too_long, running_total=answer)
    output = toy.run_cli("grade", "--jobs", 4)
    expected = dict.fromkeys(["scratch", "loops", "repeated"], FULL_SCORES)
    assert toy.read_scores() == expected | {"too_long": UNGRADED_SCORES}
    assert "too_long, toy: `layer` needs manual grading. The notebook's time limit" in output


def test_a_notebook_over_the_size_limit_is_rejected_unread(toy):
    with toy.submit("sample", b"").open("wb") as file:
        file.truncate(20 * 2**30)
    assert "larger than the limit of 50 MB" in toy.run_cli("grade", status=1)
