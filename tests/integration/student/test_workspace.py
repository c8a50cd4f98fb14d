"""A student's copy of the course: upgrading it, and revealing a solution."""

import json
import shutil

import pytest

from autograder.cli import student
from autograder.student.manifest import MANIFEST_FILE, Manifest
from support.classes import REFERENCE_ANSWERS, TOY_CHECKOUT
from support.commands import run_cli, run_cli_in_process

DAMAGED_MANIFESTS = [
    b"",
    b'{"format": 2, "digests": {"toy/toy.ipynb": "3f',
    bytes(range(256)),
    b"[]",
    b"null",
    b"[" * 100_000,
    b'{"format": 2}',
    b'{"format": 0, "digests": {}}',
    b'{"format": "2", "digests": {}}',
    b'{"format": 2, "digests": null}',
    b'{"format": 2, "digests": ["toy/toy.ipynb"]}',
    b'{"format": 2, "digests": {"toy/toy.ipynb": 7}}',
    b'{"format": 2, "digests": {"$array": 1, "dtype": 2, "shape": 3}}',
]


def run_start(directory):
    return run_cli_in_process("start", "--no-launch", cwd=directory)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("[!.]*") if path.is_file()}


def upgrade_lesson(lesson):
    for name in ("checks.py", "toy.ipynb"):
        with (lesson / name).open("a") as file:
            file.write("\n")


def test_an_upgrade_never_overwrites_an_edited_lesson(lesson, tmp_path, monkeypatch):
    def update_workspace():
        """Return the lines that precede the command's closing line."""
        return run_cli_in_process("start", workspace, "--no-launch", cwd=tmp_path).splitlines()[:-1]

    course, workspace = lesson.parent, tmp_path / "workspace"
    shutil.copytree(lesson, course / "next")
    monkeypatch.setattr(student, "find_course_directory", lambda: course)
    update_workspace()
    (workspace / "toy/toy.ipynb").write_text("my work")
    (workspace / "next/key.json").unlink()
    assert update_workspace() == []
    assert (workspace / "next/key.json").exists()
    for name in ("toy", "next"):
        (course / name / "checks.py").write_text("upgraded")
    [notice] = update_workspace()
    [new_version] = workspace.glob("toy-new-*")
    assert new_version.name in notice
    assert update_workspace() == []
    assert (workspace / "toy/toy.ipynb").read_text() == "my work"
    upgraded = {p.parent.name for p in workspace.glob("*/checks.py") if p.read_text() == "upgraded"}
    assert upgraded == {"next", new_version.name}


def test_reveal_prints_one_solution(tmp_path):
    def reveal_solution(name, status=0):
        return run_cli("reveal", "toy", name, "--from", TOY_CHECKOUT, cwd=tmp_path, status=status)

    assert reveal_solution("layer") == REFERENCE_ANSWERS["layer"] + "\n"
    assert "squashes" in reveal_solution("question-1")
    assert "It has: layer," in reveal_solution("x", status=1)


@pytest.mark.parametrize(
    ("directory", "arguments"),
    [("toy", []), ("toy/notes", []), ("toy", ["."]), ("toy", ["toy"]), (".", ["toy/toy.ipynb"])],
)
def test_reveal_finds_the_lesson_from_any_directory(toy_workspace, directory, arguments):
    (toy_workspace / "toy/notes").mkdir()
    arguments = ["reveal", *arguments, "layer", "--from", TOY_CHECKOUT]
    output = run_cli_in_process(*arguments, cwd=toy_workspace / directory)
    assert output == REFERENCE_ANSWERS["layer"] + "\n"


def test_reveal_outside_a_lesson_requires_its_name(toy_workspace):
    assert "Give LESSON" in run_cli_in_process("reveal", "layer", cwd=toy_workspace, status=2)


def test_start_inside_a_lesson_updates_the_enclosing_workspace(toy_workspace):
    expected = read_files(toy_workspace)
    (toy_workspace / "toy/checks.py").unlink()
    assert f"Your course is in {toy_workspace}." in run_start(toy_workspace / "toy")
    assert read_files(toy_workspace) == expected


@pytest.mark.parametrize(
    ("old_name", "new_name"),
    [("toy/toy.ipynb", "toy/mine.ipynb"), ("toy/toy.ipynb", "mine.ipynb"), ("toy", "week 1")],
)
def test_start_neither_shadows_nor_upgrades_a_renamed_lesson(
    pristine_toy, lesson, toy_workspace, old_name, new_name
):
    (toy_workspace / "toy/toy.ipynb").write_text(json.dumps(pristine_toy.make_solved_notebook()))
    (toy_workspace / old_name).rename(toy_workspace / new_name)
    expected = read_files(toy_workspace)
    run_start(toy_workspace)
    assert read_files(toy_workspace) == expected
    upgrade_lesson(lesson)
    assert "toy has a new version" in run_start(toy_workspace)
    files = read_files(toy_workspace)
    assert {p: files[p] for p in files if "-new-" not in p.parent.name} == expected


def test_start_does_not_shadow_the_renamed_tour(workspace):
    (workspace / "00-tour/tour.ipynb").rename(workspace / "00-tour/mine.ipynb")
    (workspace / "01-rnn/rnn.ipynb").unlink()
    run_start(workspace)
    assert [p.name for p in sorted(workspace.glob("0[01]*/*.ipynb"))] == ["mine.ipynb", "rnn.ipynb"]


@pytest.mark.parametrize("content", DAMAGED_MANIFESTS, ids=lambda content: repr(content[:50]))
def test_a_damaged_manifest_is_rebuilt_and_no_edit_is_overwritten(lesson, toy_workspace, content):
    (toy_workspace / "toy/toy.ipynb").write_text("my work")
    (toy_workspace / MANIFEST_FILE).write_bytes(content)
    expected = read_files(toy_workspace / "toy")
    output = run_cli_in_process("restore", "toy", "--keep-notebook", cwd=toy_workspace)
    assert output == "No file is missing or damaged.\n"
    assert "manifest was damaged" in run_start(toy_workspace)
    assert Manifest.read(toy_workspace).has_entry(toy_workspace / "toy/key.json")
    upgrade_lesson(lesson)
    assert "toy has a new version" in run_start(toy_workspace)
    assert read_files(toy_workspace / "toy") == expected


def test_an_upgrade_with_a_damaged_manifest_arrives_beside_the_lesson(lesson, toy_workspace):
    expected = read_files(toy_workspace / "toy")
    (toy_workspace / MANIFEST_FILE).write_text("{")
    upgrade_lesson(lesson)
    assert "toy has a new version" in run_start(toy_workspace)
    run_start(toy_workspace)
    assert read_files(toy_workspace / "toy") == expected
    [new_checks] = toy_workspace.glob("toy-new-*/checks.py")
    assert new_checks.read_bytes() == (lesson / "checks.py").read_bytes()
