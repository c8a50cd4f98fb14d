"""`build` and `audit` reject checks that would score wrongly."""

import re
import shutil

import pytest

from support.classes import TOY_CHECKOUT
from support.commands import run_cli


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(TOY_CHECKOUT / "source", tmp_path / "source")
    (tmp_path / "course").mkdir()
    return tmp_path


def edit_lesson_file(checkout, name, old, new):
    path = checkout / "source/toy" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_edit_makes_the_built_course_stale(checkout):
    assert run_cli("build", cwd=checkout) == "toy: updated checks.py, key.json, toy.ipynb\n"
    edit_lesson_file(checkout, "mistakes.toml", "Gradients add", "They add")
    assert run_cli("build", "--check", cwd=checkout, status=1) == "toy: stale: key.json\n"


def test_unidentifiable_mistake_fails_the_build(checkout):
    with (checkout / "source/toy/mistakes.toml").open("a") as file:
        for name, replacement in [
            ("harmless", "axis=-2"),
            ("duplicate", "axis=-3"),
            ("crash", "axis=9"),
        ]:
            file.write(f'[[mistake]]\nexercise = "running_total"\nname = "{name}"\n')
            file.write(f'edits = [["axis=1", "{replacement}"]]\nhint = "{name}"\n')
    output = run_cli("build", cwd=checkout, status=1)
    assert "harmless is not caught" in output
    assert "duplicate is indistinguishable from wrong-axis" in output
    assert "crash gives no wrong values" in output


@pytest.mark.parametrize(
    "old, new, expected_message",
    [
        ("axis=1", "1", "wrong-axis no longer applies"),
        ("(1 - h**2)", "(1 - h)", "The reference fails its own check"),
        ("(1 - h**2)", "(1 - layer(x, W)**2)", "layer_backward is not independent"),
    ],
)
def test_invalid_master_fails_the_build(checkout, old, new, expected_message):
    edit_lesson_file(checkout, "toy.ipynb", old, new)
    assert expected_message in run_cli("build", cwd=checkout, status=1)


def test_copy_of_the_master_in_another_format_is_never_released(checkout):
    shutil.copy(checkout / "source/toy/toy.ipynb", checkout / "source/toy/toy.md")
    (checkout / "source/toy/mistakes.toml.bak").write_text("old")
    assert "toy: not released: mistakes.toml.bak, toy.md." in run_cli("build", cwd=checkout)
    released = {path.name for path in (checkout / "course/toy").iterdir()}
    assert released == {"toy.ipynb", "checks.py", "key.json"}


def test_audit_reports_weak_cases_and_a_rejected_correct_answer(checkout):
    edit_lesson_file(checkout, "checks.py", "draw.normal(s.N, s.T, s.D)", "draw.normal(1, 1, s.D)")
    (checkout / "source/toy/audit.toml").write_text(
        'seeds = 2\n[[right]]\nexercise = "layer"\nhow = "rounded"\n'
        'code = "def layer(x, W): return np.tanh(x @ W.T).round(3)"'
    )
    output = run_cli("audit", cwd=checkout, status=1)
    assert (
        "keeps full credit: return np.cumsum(xs, axis=1) → return np.cumsum(xs, axis=0)" in output
    )
    assert "a correct answer (rounded) fails" in output
    exercises_with_survivors = re.findall(r"^FAILED toy (\w+): .* → ", output, re.MULTILINE)
    assert set(exercises_with_survivors) == {"running_total"}
