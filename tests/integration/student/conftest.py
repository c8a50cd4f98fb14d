import json
import shutil

import pytest

from support.commands import run_cli_in_process


@pytest.fixture
def lesson(pristine_toy, tmp_path):
    """A student's copy of the toy lesson's directory, in a course with no other lesson."""
    return shutil.copytree(pristine_toy.released_notebook.parent, tmp_path / "course" / "toy")


@pytest.fixture
def toy_workspace(lesson, tmp_path, monkeypatch):
    """A workspace that `start` made, with the directory above `lesson` as the installed course."""
    monkeypatch.setattr("autograder.installation.CHECKOUT_DIRECTORY", tmp_path)
    run_cli_in_process("start", "work", "--no-launch", cwd=tmp_path)
    return tmp_path / "work"


@pytest.fixture
def workspace(tmp_path):
    """A workspace with the real lessons."""
    run_cli_in_process("start", "work", "--no-launch", cwd=tmp_path)
    return tmp_path / "work"


@pytest.fixture
def save_notebook(lesson):
    return lambda notebook: (lesson / "toy.ipynb").write_text(json.dumps(notebook))
