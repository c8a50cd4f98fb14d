"""Classes with unusual paths, configured directories or a read-only origin."""

import json
import os
import shutil
import subprocess

import pytest

from support.classes import TOY_CHECKOUT, SampleClass
from support.commands import SCRIPTS_DIRECTORY, run_cli_in_process, run_program
from support.exchange import RELEASED_FILES, SampleExchange, append_config, assert_success, load_api

# Without these capabilities, root is subject to permission bits like any owner.
ENFORCE_PERMISSIONS = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]


def run_term(sample_class, exchange):
    """Take one submission through nbgrader's steps, from the release to the feedback."""
    api = load_api(sample_class)
    assert_success(api.release_assignment("toy"))
    notebook = json.loads(exchange.read_release()["toy.ipynb"])
    page = exchange.submit("ada", json.dumps(notebook), "2027-01-31 17:00:00.000000 UTC")
    assert_success(api.collect("toy"))
    assert_success(api.autograde("toy", "ada"))
    assert_success(api.release_feedback("toy"))
    assert exchange.read_release().keys() == RELEASED_FILES
    assert [(a["name"], a["num_submissions"]) for a in api.get_assignments()] == [("toy", 1)]
    assert [(s["student"], s["score"]) for s in api.get_submissions("toy")] == [("ada", 0)]
    assert "0 of 10 points" in page.read_text()


def test_a_path_with_special_characters_works_in_every_command(tmp_path):
    parent = tmp_path / "terms"
    root = parent / "a%20b [2027] *é #1 {x}" / "why? (c++)" / "class"
    run_cli_in_process("init", root, "--from", TOY_CHECKOUT, cwd=tmp_path)
    sample_class = SampleClass(root)
    run_term(sample_class, SampleExchange(sample_class, tmp_path / "exchange"))
    assert "ada" in run_program("nbgrader", "db", "student", "list", cwd=root)
    assert "0 graded, 1 unchanged" in run_cli_in_process("grade", cwd=root)
    for command in ("handout", "export", "return", "report"):
        run_cli_in_process(command, "toy", cwd=root)
    assert [p for p in parent.rglob("*") if p.is_file() and not p.is_relative_to(root)] == []


@pytest.mark.parametrize("has_older_gradebook", [False, True])
def test_a_gradebook_outside_the_class_is_recovered_once(toy, tmp_path, has_older_gradebook):
    with toy.open_gradebook() as gradebook:
        gradebook.add_student("recorded-outside")
    moved = toy.copy(tmp_path / "rnn?" / "class")
    internal, external = moved.root / "gradebook.db", tmp_path / "rnn"
    internal.rename(external)
    if has_older_gradebook:
        internal.touch()
        os.utime(internal, (0, 0))

    with load_api(moved).gradebook as gradebook:
        gradebook.add_student("recorded-inside")
    external.touch()
    students = [student["id"] for student in load_api(moved).get_students()]
    assert students == ["recorded-inside", "recorded-outside"]
    assert (moved.root / "private/replaced-gradebook.db").exists() == has_older_gradebook


def test_configured_directories_are_used_by_nbgrader_and_by_our_commands(toy, tmp_path):
    names = {"source": "masters", "release": "out/blank", "submitted": "handed in"}
    names |= {"autograded": "out/graded", "feedback": "out/pages"}
    append_config(toy, *(f"c.CourseDirectory.{n}_directory = {v!r}" for n, v in names.items()))
    (toy.root / "source").rename(toy.root / "masters")
    shutil.rmtree(toy.root / "release")
    (toy.root / "submitted").rmdir()
    run_term(toy, SampleExchange(toy, tmp_path / "exchange"))
    assert "0 graded, 1 unchanged" in run_cli_in_process("grade", cwd=toy.root)
    assert [n for n, value in names.items() if (toy.root / n).exists()] == []
    assert all(any((toy.root / value).rglob("toy.*")) for value in names.values())
    toy.submit("bo", b"{}")
    assert "submitted: not graded" in run_cli_in_process("grade", cwd=toy.root)


def test_a_damaged_hidden_key_is_rebuilt(toy):
    key_file = toy.root / "private/keys/toy/key.json"
    original = key_file.read_bytes()
    key_file.write_bytes(original[:100])
    run_cli_in_process("handout", "toy", cwd=toy.root)
    assert key_file.read_bytes() == original


@pytest.fixture
def run_init(tmp_path):
    """Run `init` on a read-only checkout, with permission bits enforced."""
    checkout = shutil.copytree(TOY_CHECKOUT, tmp_path / "checkout")
    (checkout / "source/toy/notes.txt").write_text("notes")
    paths = [checkout, *checkout.rglob("*")]

    def run_command(notes_mode):
        for path in paths:
            path.chmod(0o555 if path.is_dir() else 0o444)
        (checkout / "source/toy/notes.txt").chmod(notes_mode)
        command = [SCRIPTS_DIRECTORY / "rnn-course", "init", "term/class", "--from", checkout]
        prefix = ENFORCE_PERMISSIONS if os.geteuid() == 0 else []
        return subprocess.run([*prefix, *command], cwd=tmp_path, capture_output=True, text=True)

    yield run_command
    for path in paths:
        path.chmod(0o755)


def test_init_from_a_read_only_checkout_gives_a_writable_class(run_init, tmp_path):
    process = run_init(notes_mode=0o444)
    assert process.returncode == 0, process.stderr
    root = tmp_path / "term/class"
    assert {path.name for path in (root / "release/toy").iterdir()} == RELEASED_FILES
    assert [path for path in root.rglob("*") if not path.stat().st_mode & 0o200] == []


def test_a_failed_init_leaves_nothing(run_init, tmp_path):
    process = run_init(notes_mode=0)
    assert process.returncode == 1 and "notes.txt" in process.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["checkout"]
