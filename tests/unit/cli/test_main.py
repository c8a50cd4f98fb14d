import re
import subprocess
import sys
import tomllib
from unittest.mock import Mock

import pytest

from autograder.errors import UserError
from support.commands import CHECKOUT, run_cli_in_process

INTERNAL_ERROR_LINE = (
    "rnn-course: internal error: KeyError: 'W'. Run the command with --verbose for the traceback."
)


def inject_error(monkeypatch, error):
    """Make the `build` command raise `error`."""
    monkeypatch.setattr("autograder.cli.author.build_course", Mock(side_effect=error))


def test_version_equals_that_of_pyproject(tmp_path):
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert run_cli_in_process("--version", cwd=tmp_path) == f"rnn-course {project['version']}\n"


def test_help_lists_each_command_under_its_section(tmp_path):
    output = run_cli_in_process("--help", cwd=tmp_path)
    sections = re.findall(r"^Commands for (.*):\n((?:  .*\n)+)", output, re.MULTILINE)
    assert {title: " ".join(re.findall(r"(?m)^  (\w+)", body)) for title, body in sections} == {
        "students": "start check restore reveal",
        "instructors": "demo init handout grade report",
        "instructors with an LMS": "collect deadline extend sheet marks export return",
        "authors": "build audit",
    }


def test_help_imports_neither_numpy_nor_nbgrader(tmp_path):
    script = "import sys, autograder.cli; autograder.cli.main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "--help"]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert output.startswith("Usage: rnn-course")
    assert set(output.splitlines()[-1].split()) & {"click", "numpy", "nbgrader"} == {"click"}


def test_internal_error_is_one_line(monkeypatch, tmp_path):
    inject_error(monkeypatch, KeyError("W"))
    assert run_cli_in_process("build", cwd=tmp_path, status=70) == f"{INTERNAL_ERROR_LINE}\n"


@pytest.mark.parametrize("arguments", [("-v", "build"), ("build", "-v"), ("build", "--verbose")])
def test_verbose_adds_the_traceback(monkeypatch, tmp_path, arguments):
    inject_error(monkeypatch, KeyError("W"))
    lines = run_cli_in_process(*arguments, cwd=tmp_path, status=70).splitlines()
    assert lines[:2] == ["The command failed.", "Traceback (most recent call last):"]
    assert lines[-2:] == ["KeyError: 'W'", INTERNAL_ERROR_LINE]


@pytest.mark.parametrize(
    "error, status, message",
    [
        (UserError("There is no lesson."), 1, "There is no lesson."),
        (OSError("No space left on device"), 1, "No space left on device"),
        (KeyboardInterrupt(), 130, "interrupted. Run the command again to finish."),
    ],
)
def test_expected_error_is_one_line(monkeypatch, tmp_path, error, status, message):
    inject_error(monkeypatch, error)
    output = run_cli_in_process("build", cwd=tmp_path, status=status)
    assert output.strip() == f"rnn-course: {message}"


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["unknown"], "No such command 'unknown'"),
        (["handout"], "Missing argument 'ASSIGNMENT'"),
        (["grade", "--jobs", "0"], "Invalid value for '--jobs'"),
        (["grade", "--unknown"], "No such option"),
    ],
)
def test_usage_error_has_status_2(tmp_path, arguments, message):
    assert f"Error: {message}" in run_cli_in_process(*arguments, cwd=tmp_path, status=2)
