"""Running steps to completion, restarting the worker without each statement that terminates it."""

from dataclasses import dataclass, field

import psutil

from autograder.evaluation.case_result import CaseResult, Failure, sanitize_text
from autograder.sandbox.launchers import SubprocessLauncher, WorkerProcess, make_scratch_directory
from autograder.sandbox.limits import MAX_MESSAGE_BYTES, SandboxError, TerminationReason
from autograder.sandbox.protocol import CheckStep, Job, Position, Steps
from autograder.sandbox.time_budget import TimeBudget
from autograder.sandbox.watchdog import Termination, Watchdog
from autograder.serialization import decode_json

MAX_WALL_TIMEOUT_RETRIES = 2
RESTART_SECONDS = 1  # charged for each restart, which bounds their number
SLOW_SECONDS = 0.5
OUT_OF_TIME = "The notebook's time limit was reached before this answer could be checked."
STATEMENT_TERMINATED = "It depends on a statement that exceeded a limit or crashed in grading."


@dataclass
class StatementError:
    """Why a top-level statement did not finish."""

    message: str
    review_reason: str | None  # why it may have finished in the student's kernel


@dataclass
class RunResult:
    """What the steps of one run produced."""

    case_results: dict[int, list[CaseResult]] = field(default_factory=dict)  # by step index
    errors: dict[Position, StatementError] = field(default_factory=dict)
    matches_own_forward: set[int] = field(default_factory=set)

    @property
    def cell_errors(self) -> dict[int, str]:
        """The first error of each cell, by step index."""
        first_errors: dict[int, str] = {}
        for position in sorted(self.errors):
            first_errors.setdefault(position.step, self.errors[position].message)
        return first_errors

    def list_pending_checks(self, steps: Steps) -> list[int]:
        """List the indices of the checks in `steps` that have no results yet."""
        checks = (index for index, step in steps.items() if isinstance(step, CheckStep))
        return [index for index in checks if index not in self.case_results]

    def record_termination(
        self, position: Position, steps: Steps, message: str, review_reason: str | None = None
    ) -> None:
        """Record that the statement or check at `position` did not finish."""
        if isinstance(step := steps[position.step], CheckStep):
            result = CaseResult(
                failure=Failure.TERMINATED, message=message, review_reason=review_reason
            )
            self.case_results[position.step] = [result] * step.case_count
        else:
            message = f"{message} That statement was skipped."
            self.errors[position] = StatementError(message, STATEMENT_TERMINATED)


class Session:
    """The runs of one submission. A statement that terminated a worker is skipped from then on.

    No check depends on the `optional` statements. A slow one runs only once, and all are skipped
    after a run has used half of its time.
    """

    def __init__(self, launcher: SubprocessLauncher, optional: set[Position]) -> None:
        self._launcher, self._optional = launcher, optional
        self._skipped: set[Position] = set()

    def run_steps(self, steps: Steps) -> RunResult:
        """Run `steps` in order, until every check has results. Raises SandboxError."""
        limits = self._launcher.limits
        result, retry_count = RunResult(), 0
        crashed_positions: set[Position] = set()
        budget = TimeBudget(limits.submission_seconds)
        while pending := result.list_pending_checks(steps):
            if budget.remaining_seconds <= 0:
                message = "Not run: other cells used up the time limit for the whole notebook."
                for index in pending:
                    result.record_termination(Position(index, 0), steps, message, OUT_OF_TIME)
                break
            if budget.remaining_seconds <= limits.submission_seconds / 2:
                self._skipped |= self._optional
            reserve = 0 if self._optional <= self._skipped else limits.submission_seconds / 2
            remaining_steps = {
                index: step
                for index, step in steps.items()
                if index <= pending[-1] and index not in result.case_results
            }
            if not (termination := self._run_worker(remaining_steps, result, budget, reserve)):
                continue
            position, reason = termination
            budget.remaining_seconds -= RESTART_SECONDS
            if reason is TerminationReason.WALL_TIMEOUT:
                if (retry_count := retry_count + 1) > MAX_WALL_TIMEOUT_RETRIES:
                    raise SandboxError("The machine is too busy to run the notebook. Try again.")
            elif reason is TerminationReason.SUBMISSION_TIMEOUT and reserve:
                self._skipped |= self._optional
            elif reason is TerminationReason.CRASH and position not in crashed_positions:
                crashed_positions.add(position)  # retried once: the kill may have been external
            else:
                self._skipped.add(position)
                review = OUT_OF_TIME if reason is TerminationReason.SUBMISSION_TIMEOUT else None
                result.record_termination(position, steps, reason.describe(limits), review)
        return result

    def _run_worker(
        self, steps: Steps, result: RunResult, budget: TimeBudget, reserve_seconds: float
    ) -> Termination | None:
        """Run `steps` in one worker, adding to `result`. Returns None if the worker finished."""
        launcher = self._launcher
        finished_checks = {Position(index, 0) for index in result.case_results}
        max_seconds = budget.compute_worker_limit(self._skipped | finished_checks) - reserve_seconds
        try:
            with make_scratch_directory() as scratch, launcher.start_worker() as worker:
                worker.jobs.write(Job(steps, self._skipped, scratch).encode())
                worker.jobs.flush()
                with Watchdog(worker.process, launcher.limits, max_seconds) as watchdog:
                    reason = _read_replies(worker, watchdog, steps, result)
        except (OSError, psutil.Error) as error:
            cause = f"{error}. {launcher.read_last_stderr_line()}"
            raise SandboxError(f"Cannot run a worker: {cause}") from error
        if watchdog.position is None:
            raise SandboxError(f"The worker did not start. {launcher.read_last_stderr_line()}")
        if watchdog.termination and watchdog.termination.reason is TerminationReason.WALL_TIMEOUT:
            return watchdog.termination
        budget.charge(durations := watchdog.seconds_by_position)
        self._skipped |= self._optional & {p for p in durations if durations[p] > SLOW_SECONDS}
        if reason is None:
            return None
        # The watchdog's position takes precedence: the worker may have advanced during the kill.
        return watchdog.termination or Termination(watchdog.position, reason)


def _read_replies(
    worker: WorkerProcess, watchdog: Watchdog, steps: Steps, result: RunResult
) -> TerminationReason | None:
    """Read replies into `result` until the last check has one. A malformed reply is a crash."""
    try:
        while max(steps) not in result.case_results:
            index = watchdog.position.step if watchdog.position else -1
            step = steps.get(index)
            match decode_json(worker.replies.readline(MAX_MESSAGE_BYTES)):
                case {"position": [int(step_index), int(statement)]} if step_index in steps and (
                    (position := Position(step_index, statement)) > (watchdog.position or ())
                ):
                    watchdog.position = position
                case {"error": str(text), "review_reason": str() | None as reason} if (
                    watchdog.position
                ):
                    error = StatementError(sanitize_text(text), reason and sanitize_text(reason))
                    result.errors.setdefault(watchdog.position, error)
                case {"results": list(results), "matches_own_forward": bool(matches)} if (
                    isinstance(step, CheckStep) and len(results) == step.case_count
                ):
                    result.case_results[index] = list(map(CaseResult.deserialize, results))
                    if matches:
                        result.matches_own_forward.add(index)
                case {"out_of_memory": True}:
                    return TerminationReason.OUT_OF_MEMORY
                case _:
                    return TerminationReason.CRASH
    except Exception:  # student code can write any bytes to the stream
        return TerminationReason.CRASH
    return TerminationReason.CRASH if result.list_pending_checks(steps) else None
