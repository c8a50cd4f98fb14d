"""The `c.Grading` section of nbgrader_config.py."""

import os
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from jupyter_core.paths import jupyter_config_path
from traitlets import Bool, Float, Integer, TraitError, Unicode, validate
from traitlets.config import Config, Configurable, PyFileConfigLoader

from autograder.errors import UserError
from autograder.sandbox.limits import Limits


class Grading(Configurable):
    """The settings of rnn-course."""

    grade_written_answers = Bool(
        True, help="False gives every written question 0 points, so none needs manual grading."
    ).tag(config=True)
    time_zone = Unicode("UTC", help='The time zone of deadlines, such as "America/New_York".').tag(
        config=True
    )
    late_percent_per_day = Float(
        0, min=0, help="The percentage of the score that each started day of lateness costs."
    ).tag(config=True)
    step_seconds = Float(
        Limits.step_seconds, help="The time limit of one check or top-level statement."
    ).tag(config=True)
    submission_seconds = Float(
        Limits.submission_seconds,
        help="The time limit of a notebook on the public cases, and again on the hidden cases.",
    ).tag(config=True)
    memory_megabytes = Integer(
        Limits.memory_megabytes, help="The memory limit, in addition to the libraries' memory."
    ).tag(config=True)
    unconfined = Bool(
        False, help="Where confinement is unavailable, run students' code with all your access."
    ).tag(config=True)

    @validate("step_seconds", "submission_seconds", "memory_megabytes")
    def _validate_limit(self, proposal: Any) -> Any:
        if not proposal.value > 0:
            raise TraitError(f"{proposal.trait.name} must be positive; it is {proposal.value:g}.")
        return proposal.value

    @property
    def limits(self) -> Limits:
        """The sandbox's limits."""
        return Limits(self.step_seconds, self.submission_seconds, self.memory_megabytes)

    def load_time_zone(self) -> ZoneInfo:
        """Look up `time_zone`. Only the commands that use it fail on an unknown name."""
        try:
            return ZoneInfo(self.time_zone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise UserError(
                f"c.Grading.time_zone is {self.time_zone!r}, which is not a time zone. Use a name "
                'such as "Europe/Paris".'
            ) from None


def read_config(path: Path) -> Config:
    """Execute the config file at `path`, on top of Jupyter's files of that name, as in nbgrader."""
    shared_files = [Path(directory, path.name) for directory in reversed(jupyter_config_path())]
    config = Config()
    for file in [*filter(os.path.isfile, shared_files), path]:
        try:
            config.merge(PyFileConfigLoader(file.name, str(file.parent)).load_config())
        except Exception as error:
            raise UserError(f"{file} has an error: {error}") from error
    return config


def parse_settings(config: Config) -> Grading:
    """Validate `config.Grading`. An unknown name is an error, where traitlets would only warn."""
    names = Grading.class_trait_names(config=True)
    if unknown := [name for name in config.Grading if name not in names]:
        raise UserError(f"c.Grading.{unknown[0]} is not a setting. They are: {', '.join(names)}.")
    try:
        return Grading(config=config)
    except TraitError as error:
        raise UserError(f"c.Grading has an invalid setting: {error}") from error
