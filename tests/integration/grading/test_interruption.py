"""Grading runs that are interrupted, fail to write, or overlap."""

import resource
import signal
import sqlite3
import subprocess
from contextlib import closing

import psutil
import pytest

from autograder.cli import EXIT_INTERRUPTED
from support.classes import FULL_SCORES
from support.commands import SCRIPTS_DIRECTORY, wait_until
from support.submission_case import ZERO_LAYER_SCORES
from support.submissions import WRONG_LAYER


def start_grading(toy, *arguments, **options):
    command = [SCRIPTS_DIRECTORY / "rnn-course", "grade", *arguments]
    return subprocess.Popen(command, cwd=toy.root, stdout=subprocess.PIPE, text=True, **options)


@pytest.fixture
def expected_scores(toy):
    """Submit 40 notebooks, of which the odd-numbered ones have a wrong `layer`."""
    correct, wrong = toy.make_solved_notebook(), toy.make_solved_notebook(layer=WRONG_LAYER)
    for index in range(40):
        toy.submit(f"s{index:02}", wrong if index % 2 else correct)
    return {f"s{index:02}": ZERO_LAYER_SCORES if index % 2 else FULL_SCORES for index in range(40)}


def assert_next_run_completes(toy, expected_scores):
    with closing(sqlite3.connect(toy.root / "gradebook.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    assert toy.read_scores().items() <= expected_scores.items()
    toy.run_cli("grade")
    assert toy.read_scores() == expected_scores
    assert all("</html>" in toy.read_feedback(student) for student in expected_scores)


def reset_sigint():
    """A shell's background job ignores SIGINT, and its child processes inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("signal_number", "expected_status"),
    [(signal.SIGINT, EXIT_INTERRUPTED), (signal.SIGKILL, -signal.SIGKILL)],
    ids=["SIGINT", "SIGKILL"],
)
def test_the_next_run_completes_an_interrupted_run(
    toy, expected_scores, signal_number, expected_status
):
    toy.submit("s09", toy.make_solved_notebook(layer="def layer(x, W):\n    while True: pass"))
    with start_grading(toy, "--jobs", "3", preexec_fn=reset_sigint) as process:
        wait_until((toy.root / "autograded/s05").exists)
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal_number)
    assert process.returncode == expected_status
    assert workers
    wait_until(lambda: not any(map(is_alive, workers)), timeout_seconds=20)
    assert 0 < len(toy.read_scores()) < len(expected_scores)
    toy.submit("s09", toy.make_solved_notebook(layer=WRONG_LAYER))
    assert_next_run_completes(toy, expected_scores)


def test_a_full_disk_loses_no_data(toy, expected_scores):
    max_file_bytes = (toy.root / "gradebook.db").stat().st_size + 20_000

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, resource.RLIM_INFINITY))

    with start_grading(toy, preexec_fn=limit_file_size, stderr=subprocess.STDOUT) as process:
        output = process.stdout.read()
    assert process.returncode == 1, output
    [message] = output.splitlines()
    assert "gradebook cannot be used" in message
    assert 0 < len(toy.read_scores()) < len(expected_scores)
    assert_next_run_completes(toy, expected_scores)


def test_concurrent_runs_grade_each_submission_once(toy, expected_scores):
    with start_grading(toy, "--jobs", "1") as first, start_grading(toy, "--jobs", "8") as second:
        summaries = sorted(process.communicate()[0].splitlines()[0] for process in (first, second))
    assert (first.returncode, second.returncode) == (0, 0)
    assert summaries == ["toy: 0 graded, 40 unchanged", "toy: 40 graded, 0 unchanged"]
    assert toy.read_scores() == expected_scores
