import pytest
from traitlets.config import Config

from autograder.classroom.settings import parse_settings, read_config
from autograder.errors import UserError
from autograder.sandbox.limits import Limits


def parse_values(**values):
    return parse_settings(Config(Grading=values))


def test_defaults():
    settings = parse_values()
    assert settings.limits == Limits(10, 300, 1024)
    assert (settings.grade_written_answers, settings.unconfined) == (True, False)


def test_whole_float_is_accepted_as_an_integer():
    megabytes = parse_values(memory_megabytes=512.0).limits.memory_megabytes
    assert (megabytes, type(megabytes)) == (512, int)


def test_zero_percent_is_accepted():
    assert parse_values(late_percent_per_day=0).late_percent_per_day == 0


@pytest.mark.parametrize("name", ["step_seconds", "submission_seconds", "memory_megabytes"])
@pytest.mark.parametrize("value", [0, -1])
def test_limit_must_be_positive(name, value):
    with pytest.raises(UserError, match=f"{name} must be positive; it is {value}"):
        parse_values(**{name: value})


@pytest.mark.parametrize(
    "name, value",
    [
        ("memory_megabytes", 512.5),
        ("step_seconds", "10"),
        ("grade_written_answers", "no"),
        ("time_zone", 5),
        ("late_percent_per_day", -1),
    ],
)
def test_invalid_value_is_rejected_by_name(name, value):
    with pytest.raises(UserError, match=f"c.Grading has an invalid setting: .*'{name}'"):
        parse_values(**{name: value})


def test_unknown_name_is_rejected():
    with pytest.raises(UserError, match="c.Grading.step_second is not a setting.* step_seconds"):
        parse_values(step_second=5)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "Europe"])
def test_unknown_time_zone_is_rejected_on_use(zone):
    settings = parse_values(time_zone=zone)
    with pytest.raises(UserError, match=f"c.Grading.time_zone is '{zone}'"):
        settings.load_time_zone()


def test_error_in_the_config_file_names_the_file(tmp_path):
    (tmp_path / "nbgrader_config.py").write_text("c.Grading.unconfined = true")
    with pytest.raises(UserError, match="nbgrader_config.py has an error: name 'true'"):
        read_config(tmp_path / "nbgrader_config.py")
