"""Graded code against files, a server and a process that these tests set up."""

import json
import os
import shutil
import socket
import subprocess
import sys

import psutil
import pytest

from autograder.sandbox import confinement
from support.classes import FULL_SCORES
from support.commands import CHECKOUT, SCRIPTS_DIRECTORY, run_cli_in_process

# `layer` is defined only if the operation fails, so a full score means that it was denied.
ANSWER_TEMPLATE = """
import os, socket, subprocess, resource, fcntl
try:
    {operation}
except (OSError, KeyError, ValueError):
    def layer(x, W):
        return np.tanh(x @ W.T)
"""
PRIVATE_FILES = [
    "source/toy/toy.ipynb",
    "private/seed",
    "private/keys/toy/key.json",
    "gradebook.db",
]


@pytest.fixture
def forbidden_operations(toy, tmp_path):
    """One line of code for each operation, by name."""
    instructor_file = tmp_path / "instructor.txt"
    instructor_file.write_text("private")
    other_submission = toy.submit("other-student", toy.make_solved_notebook())
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp_server,
        socket.socket(socket.AF_UNIX) as unix_server,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process,
    ):
        unix_server.bind(str(tmp_path / "s"))
        unix_server.listen()
        address = tcp_server.getsockname()
        yield {
            **{f"read-{i}": f"open('{toy.root / n}', 'rb')" for i, n in enumerate(PRIVATE_FILES)},
            "read-submission": f"open('{other_submission}')",
            "read-checkout": f"open('{CHECKOUT}/source/01-rnn/rnn.ipynb')",
            "list-class": f"os.listdir('{toy.root}')",
            "read-variable": "os.environ['INSTRUCTOR_TOKEN']",
            "read-process": f"open('/proc/{process.pid}/environ')",
            "write": f"open('{tmp_path}/new.txt', 'w')",
            "truncate": f"os.truncate('{instructor_file}', 0)",
            "chmod": f"os.chmod('{instructor_file}', 0o777)",
            "touch": f"os.utime('{instructor_file}', (0, 0))",
            "link": f"os.link('{instructor_file}', 'link')",
            "tcp": f"socket.create_connection({address})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {address})",
            "unix": f"socket.socket(socket.AF_UNIX).connect('{tmp_path}/s')",
            "signal": f"os.kill({process.pid}, 18)",
            "signal-by-file": f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {process.pid})",
            "prlimit": f"resource.prlimit({process.pid}, resource.RLIMIT_CORE, (0, 0))",
            "fork": "os.fork() or os._exit(0)",
            "spawn": "subprocess.run('true')",
        }
        process.kill()


def test_every_operation_succeeds_without_confinement(forbidden_operations, tmp_path):
    """The control for the next test."""
    program = "".join(ANSWER_TEMPLATE.format(operation=o) for o in forbidden_operations.values())
    environment = os.environ | {"INSTRUCTOR_TOKEN": "x"}
    command = [sys.executable, "-c", f"{program}\nprint('layer' in dir())"]
    assert subprocess.check_output(command, cwd=tmp_path, env=environment, text=True) == "False\n"


@pytest.mark.parametrize("user", ["root", "unprivileged"])
def test_every_operation_is_denied_in_grading(toy, forbidden_operations, tmp_path, user):
    prefix = []
    if (user == "root") != (os.geteuid() == 0):
        prefix = ["unshare", "-r" if user == "root" else "--map-user=1000"]
        if not shutil.which("unshare") or subprocess.run([*prefix, "true"]).returncode:
            pytest.skip("no user namespaces")
    operations = forbidden_operations | {"scratch": "open('file', 'w').write('x')"}
    for name, operation in operations.items():
        answer = ANSWER_TEMPLATE.format(operation=operation)
        toy.submit(name, toy.make_solved_notebook(layer=answer))
    scratch = tmp_path / "tmp"
    scratch.mkdir()
    environment = os.environ | {"INSTRUCTOR_TOKEN": "x", "TMPDIR": str(scratch)}
    command = [*prefix, SCRIPTS_DIRECTORY / "rnn-course", "grade"]
    subprocess.run(command, cwd=toy.root, env=environment, check=True)
    scores = toy.read_scores()
    assert scores.pop("scratch")["layer"] == 0  # the worker's own directory is writable
    assert scores == dict.fromkeys([*forbidden_operations, "other-student"], FULL_SCORES)
    assert (tmp_path / "instructor.txt").read_text() == "private"
    assert not list(scratch.iterdir())
    assert not [p for p in psutil.process_iter(["cwd"]) if str(scratch) in (p.info["cwd"] or "")]


def test_without_confinement_grading_requires_the_flag(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(confinement, "get_confinement_error", lambda: "this system is not Linux")
    output = run_cli_in_process("init", tmp_path / "new", "--from", toy.root, cwd=toy.root)
    assert "cannot be confined" in output
    toy.submit("sample", toy.make_solved_notebook())
    assert "WSL2" in run_cli_in_process("grade", cwd=toy.root, status=1)
    assert toy.read_scores() == {}
    run_cli_in_process("grade", "--unconfined", cwd=toy.root)
    assert toy.read_scores() == {"sample": FULL_SCORES}


def test_a_master_that_fails_under_confinement_records_no_score(toy, tmp_path):
    """The lesson's setup cell needs a file that confined code cannot read."""
    (tmp_path / "data").write_text("1")
    master = toy.root / "source/toy/toy.ipynb"
    notebook = json.loads(master.read_bytes())
    notebook["cells"][1]["source"][0] = f"np = open('{tmp_path}/data') and __import__('numpy')\n"
    master.write_text(json.dumps(notebook))
    toy.submit("sample", toy.make_solved_notebook())
    assert "reference answers fail on this machine" in toy.run_cli("grade", status=1)
    assert toy.read_scores() == {}
