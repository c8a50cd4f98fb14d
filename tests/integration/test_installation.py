"""The product installed away from the checkout, as a wheel and from a git URL."""

import shutil
import site
import subprocess
import sys
import zipfile

import pytest

from autograder.authoring.master import Master, find_lesson_directories
from autograder.authoring.solutions import fill_notebook, get_reference_answers
from support.classes import SampleClass
from support.commands import CHECKOUT
from support.notebooks import find_leaked_solutions


def run_command(*command, cwd, status=0):
    process = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert process.returncode == status, process.stdout + process.stderr
    return process.stdout + process.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    directory = tmp_path_factory.mktemp("repository")
    for name in ("autograder", "course", "source"):
        shutil.copytree(CHECKOUT / name, directory / name)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, directory)
    identity = ["-c", "user.name=Sample", "-c", "user.email=sample@example.org"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run_command("git", *command, cwd=directory)
    return directory


@pytest.fixture(scope="module")
def wheel(repository):
    run_command(sys.executable, "-m", "build", "--no-isolation", cwd=repository)
    return next(repository.glob("dist/*.whl"))


def test_wheel_contains_the_course_and_no_solution(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    masters = list(map(Master, find_lesson_directories(CHECKOUT / "source")))
    assert len(list(tmp_path.rglob("*.ipynb"))) == len(masters)
    assert not list(tmp_path.rglob("*.toml"))
    for master in masters:
        assert not master.checks or find_leaked_solutions(master, [master.path])  # positive control
        assert find_leaked_solutions(master, list(tmp_path.rglob("*"))) == []


def test_wheel_contains_the_report_templates(wheel):
    prefix = "autograder/reports/templates/"
    expected = {prefix + path.name: path.read_bytes() for path in (CHECKOUT / prefix).iterdir()}
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.startswith(prefix)]
        actual = {name: archive.read(name) for name in names}
    assert expected and actual == expected


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_copy_starts_checks_and_grades(repository, wheel, tmp_path, origin):
    run_command(sys.executable, "-m", "venv", "--without-pip", "env", cwd=tmp_path)
    # This shares the test environment's libraries, but not its editable install of the project.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "shared.pth").write_text(site.getsitepackages()[0])
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/rnn-course"
    package = wheel if origin == "wheel" else f"git+{repository.as_uri()}"
    offline = ["--ignore-installed", "--no-index", "--no-deps", "--no-build-isolation"]
    run_command(python, "-m", "pip", "install", *offline, package, cwd=tmp_path)

    run_command(command, "start", "--no-launch", cwd=tmp_path)
    assert "Next: " in run_command(command, "check", cwd=tmp_path)
    output = run_command(command, "reveal", "02-bptt", "bptt", cwd=tmp_path, status=1)
    assert "only in a checkout" in output
    assert "--from" in run_command(command, "init", "class", cwd=tmp_path, status=1)
    init_options = ["--from", repository.as_uri(), "--lessons", "02-bptt"]
    run_command(command, "init", "class", *init_options, cwd=tmp_path)
    sample_class, master = (
        SampleClass(tmp_path / "class", "02-bptt"),
        Master(CHECKOUT / "source/02-bptt"),
    )
    submission = sample_class.submit(
        "sample", fill_notebook(sample_class.read_blank_notebook(), get_reference_answers(master))
    )
    run_command(command, "grade", cwd=sample_class.root)
    assert sample_class.read_scores()["sample"] == {
        name: cell.points for name, cell in master.checks.items()
    }
    shutil.copy(submission, tmp_path / "my-course/02-bptt")
    count = len(master.checks)
    assert f"{count} of {count} exercises" in run_command(command, "check", "02-bptt", cwd=tmp_path)
