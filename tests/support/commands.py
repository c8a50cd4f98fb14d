"""Running installed programs, and waiting on them."""

import contextlib
import io
import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
FIXTURES = CHECKOUT / "tests" / "fixtures"
SCRIPTS_DIRECTORY = Path(sysconfig.get_path("scripts"))


def run_program(program, *arguments, cwd, status=0, env=None):
    """Return the output of `program`, including standard error. `status=None` accepts any."""
    process = subprocess.run(
        [SCRIPTS_DIRECTORY / program, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert status in (None, process.returncode), process.stdout
    return process.stdout


def run_cli(*arguments, **options):
    """Run `rnn-course` in a subprocess. An internal error has its own exit status, and fails."""
    return run_program("rnn-course", *arguments, **options)


def run_cli_in_process(*arguments, cwd, status=0):
    """Run `rnn-course` in this process, which is a second faster and sees monkeypatches."""
    from autograder.cli import main

    output = io.StringIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(cwd)
        patch.setattr(sys, "argv", ["rnn-course", *map(str, arguments)])
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            assert main() == status, output.getvalue()
    return output.getvalue()


def wait_until(condition, timeout_seconds=120):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s"
        time.sleep(0.02)
