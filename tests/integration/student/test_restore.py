"""`rnn-course restore`, in a workspace and in a handout."""

import json
import py_compile
import shutil
from pathlib import Path

import pytest

from autograder.evaluation.key import LessonKey
from autograder.student.originals import read_files
from support.commands import CHECKOUT, run_cli_in_process

GRU = "04-gru"


def run_restore(*arguments, cwd, status=0):
    return run_cli_in_process("restore", *arguments, cwd=cwd, status=status)


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def write_wrong_types(path):
    path.write_text('{"format": 2, "exercises": []}')


def write_binary(path):
    path.write_bytes(bytes(range(256)))


@pytest.fixture
def handout(toy, tmp_path):
    """An extracted handout, with its zip beside it."""
    run_cli_in_process("handout", "toy", cwd=toy.root)
    (downloads := tmp_path / "downloads").mkdir()
    shutil.unpack_archive(shutil.copy(toy.root / "handouts/toy.zip", downloads), downloads)
    return downloads / "toy"


def test_restore_keeps_each_corrupt_notebook_as_a_backup(pristine_toy, lesson):
    for number in (1, 2):
        (lesson / "toy.ipynb").write_text(f"corrupt {number}")
        assert "rnn-course restore toy" in run_cli_in_process("check", cwd=lesson.parent)
        assert "reload its tab" in run_restore("toy", cwd=lesson.parent)
    assert json.loads((lesson / "toy.ipynb").read_bytes()) == pristine_toy.read_blank_notebook()
    assert [path.read_text() for path in sorted(lesson.glob("*old*"))] == ["corrupt 1", "corrupt 2"]


@pytest.mark.parametrize(
    ("directory", "arguments"),
    [(".", ["00-tour"]), ("00-tour", []), ("00-tour/figures", []), (GRU, ["00-tour"])],
)
def test_the_tour_is_restored_from_any_directory(workspace, directory, arguments):
    (workspace / "00-tour/tour.ipynb").write_text("my work")
    (workspace / "00-tour/figures/cells.svg").unlink()
    assert "reload its tab" in run_restore(*arguments, cwd=workspace / directory)
    expected = read_files(CHECKOUT / "course/00-tour") | {"tour-old-1.ipynb": b"my work"}
    assert read_files(workspace / "00-tour") == expected


@pytest.mark.parametrize("damage", [Path.unlink, truncate_file, write_wrong_types, write_binary])
@pytest.mark.parametrize("name", ["checks.py", "key.json"])
def test_check_names_a_damaged_file_and_restore_repairs_it(toy_workspace, name, damage):
    directory = toy_workspace / "toy"
    (directory / "toy.ipynb").write_text("my work")
    expected, path = read_files(directory), directory / name
    damage(path)
    if path.exists():
        expected[f"{path.stem}-old-1{path.suffix}"] = path.read_bytes()
    for cwd, status in ((directory, 1), (toy_workspace, 0)):
        output = run_cli_in_process("check", cwd=cwd, status=status)
        assert f"toy/{name} is" in output and "restore toy --keep-notebook" in output
    assert f"{name} is restored" in run_restore("--keep-notebook", cwd=directory)
    assert read_files(directory) == expected


@pytest.mark.parametrize("manifest", [None, "{"])
def test_every_support_file_is_repaired_at_once(workspace, manifest):
    expected = read_files(workspace / GRU)
    for name in expected.keys() - {"gru.ipynb"}:
        truncate_file(workspace / GRU / name)
    if manifest:
        (workspace / ".rnn-course.json").write_text(manifest)
    run_restore(GRU, cwd=workspace)
    assert read_files(workspace / GRU).items() >= expected.items()


def test_a_deleted_lesson_is_restored(workspace):
    shutil.rmtree(workspace / GRU)
    run_restore(GRU, cwd=workspace)
    assert read_files(workspace / GRU) == read_files(CHECKOUT / "course" / GRU)


def test_a_renamed_notebook_is_kept_and_named(pristine_toy, toy_workspace):
    directory, solved = toy_workspace / "toy", json.dumps(pristine_toy.make_solved_notebook())
    expected = read_files(directory) | {"mine.ipynb": solved.encode()}
    (directory / "toy.ipynb").rename(directory / "mine.ipynb").write_text(solved)
    assert "Your notebook mine.ipynb is unchanged" in run_restore(cwd=directory)
    assert read_files(directory) == expected


def test_the_key_and_checks_always_come_from_one_version(lesson, toy_workspace):
    directory, old_files = toy_workspace / "toy", read_files(lesson)
    key = LessonKey.read(lesson / "key.json")
    key.exercises["layer"].rtol *= 2
    key.write(lesson / "key.json")
    (lesson / "checks.py").write_bytes(old_files["checks.py"] + b"\n")
    run_restore("--keep-notebook", cwd=directory)
    assert read_files(directory) == old_files
    (directory / "checks.py").unlink()
    run_restore("--keep-notebook", cwd=directory)
    assert read_files(directory) == read_files(lesson)


def test_a_handout_is_restored_from_its_zip_and_not_from_the_students_own(pristine_toy, handout):
    expected, solved = read_files(handout), json.dumps(pristine_toy.make_solved_notebook())
    (handout / "toy.ipynb").write_text(solved)
    shutil.make_archive(handout.with_name("toy-final"), "zip", handout.parent, "toy")
    for name in ("key.json", "checks.py", "labkit/plots.py", "autograder/errors.py"):
        (handout / name).unlink()
    run_restore(cwd=handout / "labkit")
    assert read_files(handout) == expected | {"toy-old-1.ipynb": solved.encode()}


def test_a_handout_without_its_zip_gets_labkit_and_reports_the_rest(handout):
    expected = read_files(handout)
    handout.with_suffix(".zip").unlink()
    shutil.rmtree(handout / "labkit")
    (handout / "checks.py").unlink()
    output = run_restore("--keep-notebook", cwd=handout, status=1)
    assert "there is no original of checks.py" in output
    assert read_files(handout) == {n: expected[n] for n in expected if n != "checks.py"}


def test_an_intact_handout_gets_no_bytecode_from_the_installed_labkit(handout):
    py_compile.compile(CHECKOUT / "course/labkit/__init__.py")
    handout.with_suffix(".zip").unlink()
    assert run_restore("--keep-notebook", cwd=handout) == "No file is missing or damaged.\n"


def test_an_instructors_version_is_not_replaced_by_the_installed_lesson(tmp_path):
    directory = shutil.copytree(CHECKOUT / "course" / GRU, tmp_path / GRU)
    key = LessonKey.read(directory / "key.json")
    key.blank_notebook["cells"][0]["source"] = "# Homework 4"
    key.write(directory / "key.json")
    (directory / "checks.py").write_text("EXERCISES = []")
    expected = read_files(directory)
    run_restore(cwd=directory)
    assert json.loads((directory / "gru.ipynb").read_bytes()) == key.blank_notebook
    assert all(read_files(directory)[n] == expected[n] for n in ("key.json", "checks.py"))
