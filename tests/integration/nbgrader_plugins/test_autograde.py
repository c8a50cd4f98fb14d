"""`nbgrader autograde` and `NbGraderAPI.autograde` grade as `rnn-course grade` does."""

import subprocess
import sys

from support.classes import FULL_SCORES
from support.commands import run_program
from support.exchange import append_config, assert_failure, assert_success, load_api

UNGUARDED_SCRIPT = """
from traitlets.config import PyFileConfigLoader
config = PyFileConfigLoader("nbgrader_config.py", ".").load_config()
from nbgrader.apps import NbGraderAPI
print(NbGraderAPI(config=config).autograde("toy", "ada")["success"])
"""


def test_renamed_and_nested_notebooks_are_graded_and_an_unreadable_one_fails_the_command(toy):
    toy.submit("renamed", toy.make_solved_notebook(), "toy (1).ipynb")
    toy.submit("nested", toy.make_solved_notebook(), "week 1/toy.ipynb")
    toy.submit("damaged", b"{")
    output = run_program("nbgrader", "autograde", "toy", cwd=toy.root, status=1)
    assert "damaged, toy: Not graded" in output
    assert_success(load_api(toy).autograde("toy", "renamed"))
    scores = toy.read_scores()
    assert scores["renamed"] == scores["nested"] == FULL_SCORES
    assert (toy.root / "autograded/renamed/toy/toy.ipynb").is_file()


def test_a_script_without_a_main_guard_rebuilds_a_missing_hidden_key(toy):
    toy.submit("ada", toy.make_solved_notebook())
    (toy.root / "private/keys/toy/key.json").unlink()
    (toy.root / "script.py").write_text(UNGUARDED_SCRIPT)
    command = [sys.executable, "script.py"]
    assert subprocess.check_output(command, cwd=toy.root, text=True, timeout=240) == "True\n"
    assert toy.read_scores() == {"ada": FULL_SCORES}


def test_selection_options_and_hooks_are_honoured(toy):
    for student in ("ada", "bo", "cy"):
        toy.submit(student, toy.make_solved_notebook())
    append_config(toy, "c.CourseDirectory.student_id_exclude = 'bo'")
    api, hooked = load_api(toy), []
    api.config.Autograde.post_convert_hook = lambda notebooks, **_: hooked.extend(notebooks)
    assert "ada is not in the gradebook" in assert_failure(
        api.autograde("toy", "ada", create=False)
    )
    assert "no submission" in assert_failure(api.autograde("toy", "nobody"))
    assert "no assignment gru" in assert_failure(api.autograde("gru", "ada"))
    hooked.clear()
    assert_success(api.autograde("toy", "[ab]*"))
    assert toy.read_scores() == {"ada": FULL_SCORES}
    assert "student_id" not in api.config.CourseDirectory  # the formgrader reuses this config
    assert hooked == [str(toy.root / "submitted/ada/toy/toy.ipynb")]
