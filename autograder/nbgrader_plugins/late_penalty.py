"""The default late policy."""

import math

from nbgrader.plugins import LateSubmissionPlugin

from autograder.classroom.settings import parse_settings

SECONDS_PER_DAY = 24 * 60 * 60


class PercentPerDay(LateSubmissionPlugin):
    """Each started day of lateness costs `c.Grading.late_percent_per_day` of the score."""

    def late_submission_penalty(
        self, student_id: str, score: float, total_seconds_late: float
    ) -> float | None:
        """Return the points to subtract from `score`."""
        if self.penalty_method == "zero":
            return score
        percent = parse_settings(self.config).late_percent_per_day
        return round(score * percent / 100 * math.ceil(total_seconds_late / SECONDS_PER_DAY), 2)
