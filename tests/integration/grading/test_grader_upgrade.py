"""A change to the grader's own code invalidates results, keys, feedback and students' caches."""

import json
import shutil

import pytest

from support.classes import FULL_SCORES, REFERENCE_ANSWERS
from support.commands import CHECKOUT, run_cli

FLOAT32_LAYER = f"{REFERENCE_ANSWERS['layer']}.astype('float32')"
# A later release that accepts float32 outputs.
ACCEPT_FLOAT32 = """
def matches_expected(actual, expected, key):
    return actual is not None and np.allclose(actual, expected, atol=1e-5)
"""


@pytest.fixture
def install_upgrade(tmp_path):
    def install(path, addition):
        """Return the environment that runs a copy of the package, with `addition` in `path`."""
        package = shutil.copytree(CHECKOUT / "autograder", tmp_path / "upgrade" / "autograder")
        with (package / path).open("a") as file:
            file.write(addition)
        return {"PYTHONPATH": str(package.parent)}

    return install


def test_grade_regrades_after_the_comparison_changes(toy, install_upgrade):
    toy.submit("sample", toy.make_solved_notebook(layer=FLOAT32_LAYER))
    toy.run_cli("grade")
    toy.set_manual_score("sample", "why", 3)
    assert toy.read_scores() == {"sample": FULL_SCORES | {"layer": 0}}
    upgraded = install_upgrade("evaluation/comparison.py", ACCEPT_FLOAT32)
    assert "another version of rnn-course" in toy.run_cli("export", env=upgraded)
    assert toy.run_cli("grade", env=upgraded).startswith("toy: 1 graded, 0 unchanged")
    assert toy.read_scores() == {"sample": FULL_SCORES}
    assert "10 of 10 points" in toy.read_feedback("sample")
    assert toy.run_cli("grade", env=upgraded).startswith("toy: 0 graded, 1 unchanged")


def test_feedback_is_rendered_again_after_a_template_changes(toy, install_upgrade):
    toy.submit("sample", toy.make_solved_notebook())
    toy.run_cli("grade")
    upgraded = install_upgrade("reports/templates/feedback.css", ".upgraded { color: red; }")
    toy.run_cli("return", "toy", env=upgraded)
    assert ".upgraded" in toy.read_feedback("sample")


def test_force_rewrites_feedback(toy):
    toy.submit("sample", toy.make_solved_notebook())
    toy.run_cli("grade")
    page = toy.read_feedback("sample")
    toy.get_feedback_path("sample").write_text(f"An edit.\n{page}", encoding="utf-8")
    toy.run_cli("grade", "--force")
    assert toy.read_feedback("sample") == page


def test_keys_are_regenerated_after_the_case_generator_changes(toy, install_upgrade):
    key_file = toy.root / "private/keys/toy/key.json"
    key = key_file.read_bytes()
    upgraded = install_upgrade(
        "exercise/cases.py", "Draw.normal = lambda s, *n, **_: s.rng.random(n)"
    )
    toy.run_cli("handout", "toy", env=upgraded)
    assert key_file.read_bytes() != key


def test_a_students_progress_is_not_cached_across_an_upgrade(toy, install_upgrade):
    course = toy.root / "release"
    toy.released_notebook.write_text(json.dumps(toy.make_solved_notebook(layer=FLOAT32_LAYER)))
    assert "✗✓✓" in run_cli("check", cwd=course)
    upgraded = install_upgrade("evaluation/comparison.py", ACCEPT_FLOAT32)
    assert "✓✓✓" in run_cli("check", cwd=course, env=upgraded)
