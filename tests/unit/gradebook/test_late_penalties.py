from datetime import datetime, timedelta

import pytest

from autograder.gradebook.deadlines import write_deadline, write_extension
from autograder.gradebook.late_penalties import update_late_penalties
from autograder.gradebook.recording import record_result

DEADLINE = datetime(2027, 1, 31, 17)
DAY, SECOND = timedelta(days=1), timedelta(seconds=1)


@pytest.mark.parametrize(
    "delay, extension, seconds_late, penalty",
    [
        (timedelta(0), None, 0, 0),
        (SECOND, None, 1, 0.5),
        (DAY, None, 86_400, 0.5),
        (DAY + SECOND, None, 86_401, 1),
        (DAY + SECOND, DAY, 1, 0.5),
        (11 * DAY, None, 950_400, 5),
    ],
)
def test_each_started_day_costs_ten_percent(
    toy, classroom, result, delay, extension, seconds_late, penalty
):
    write_deadline(classroom, "toy", DEADLINE)
    write_extension(classroom, "toy", "ann", extension)
    record_result(classroom, result, DEADLINE + delay, previous=None)
    grades = update_late_penalties(classroom, "toy")["ann"]
    assert (grades.seconds_late, grades.score) == (seconds_late, 5 - penalty)
    with toy.open_gradebook() as gradebook:
        submission = gradebook.find_submission("toy", "ann")
        assert submission.total_seconds_late == seconds_late
        assert submission.late_submission_penalty == penalty


def test_penalty_follows_manual_scores_and_the_deadline(toy, classroom, result):
    def update_and_read_penalty():
        update_late_penalties(classroom, "toy")
        with toy.open_gradebook() as gradebook:
            return gradebook.find_submission("toy", "ann").late_submission_penalty

    write_deadline(classroom, "toy", DEADLINE)
    record_result(classroom, result, DEADLINE + DAY, previous=None)
    assert update_and_read_penalty() == 0.5
    toy.set_manual_score("ann", "why", 3)
    assert update_and_read_penalty() == 0.8
    write_deadline(classroom, "toy", None)
    assert update_and_read_penalty() == 0
