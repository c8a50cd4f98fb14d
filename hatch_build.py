"""Put the students' lessons into the wheel, as autograder/course."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class IncludeLessons(BuildHookInterface):
    """Hatch's own settings cannot map course/ and course/labkit to different packages."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Include everything in course/ except labkit, unless the install is editable."""
        for entry in Path(self.root, "course").glob("[!.]*"):
            if version != "editable" and entry.name != "labkit":
                build_data["force_include"][str(entry)] = f"autograder/course/{entry.name}"
