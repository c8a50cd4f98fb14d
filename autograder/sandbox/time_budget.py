"""The time that one run of a notebook may use, over all of its workers."""

from collections.abc import Iterable

from autograder.sandbox.protocol import Position


class TimeBudget:
    """Each statement is charged once, although every restart runs it again.

    The repetitions have an allowance of another `seconds`, which bounds the total time.
    """

    def __init__(self, seconds: float) -> None:
        self.remaining_seconds = self._repetition_allowance = seconds
        self._charged: dict[Position, float] = {}

    def compute_worker_limit(self, excluded: Iterable[Position]) -> float:
        """Return the time limit of a worker that repeats all but the `excluded` positions."""
        repeated = self._charged.keys() - excluded
        repeated_seconds = sum(self._charged[position] for position in repeated)
        return self.remaining_seconds + min(repeated_seconds, self._repetition_allowance)

    def charge(self, seconds_by_position: dict[Position, float]) -> None:
        """Deduct the time that a worker spent at each position."""
        for position, seconds in seconds_by_position.items():
            charged = self._charged.get(position, 0)
            refund = min(seconds, charged, self._repetition_allowance)
            self._repetition_allowance -= refund
            self.remaining_seconds -= seconds - refund
            self._charged[position] = max(seconds, charged)
