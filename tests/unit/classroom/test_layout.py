import pytest
from traitlets.config import Config

from autograder.classroom.layout import parse_layout
from autograder.classroom.paths import Step
from autograder.classroom.settings import read_config
from autograder.errors import UserError


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("directory_structure", "{student_id}/{nbgrader_step}/{assignment_id}", "Remove the"),
        ("root", "/elsewhere", "root must be the class"),
        ("submitted_directory", "../submitted", "must be a directory inside the class"),
        ("submitted_directory", ".", "must be a directory inside the class"),
        ("submitted_directory", "work [2027]", "letters, digits"),
        ("release_directory", "source", "overlaps c.CourseDirectory.release_directory"),
        ("solution_directory", "release/solved", "overlaps c.CourseDirectory.solution_directory"),
        ("feedback_directory", "private/pages", "overlaps rnn-course's private/"),
    ],
)
def test_an_unsupported_setting_is_refused(tmp_path, name, value, expected):
    with pytest.raises(UserError, match=expected):
        parse_layout(tmp_path, Config(CourseDirectory={name: value}))


def test_the_class_config_overrides_the_shared_config(tmp_path, monkeypatch):
    for directory, settings in {
        "jupyter": {"submitted_directory": "inbox", "feedback_directory": "shared"},
        "class": {"feedback_directory": "./pages/"},
    }.items():
        (tmp_path / directory).mkdir()
        lines = (f"c.CourseDirectory.{name} = {value!r}" for name, value in settings.items())
        (tmp_path / directory / "nbgrader_config.py").write_text("\n".join(lines))
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "jupyter"))
    root = tmp_path / "class"
    paths = parse_layout(root, read_config(root / "nbgrader_config.py"))
    assert paths.get_step_root(Step.SUBMITTED) == root / "inbox"
    assert paths.get_step_root(Step.FEEDBACK) == root / "pages"
