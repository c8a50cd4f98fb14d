"""Measuring a worker from outside its process, and killing it when it exceeds a limit."""

import threading
import time
from contextlib import suppress
from typing import NamedTuple, Self

import psutil

from autograder.sandbox.launchers import kill_process
from autograder.sandbox.limits import MAX_WRITTEN_BYTES, MEGABYTE, Limits, TerminationReason
from autograder.sandbox.protocol import Position

POLL_SECONDS = 0.1
WALL_TIMEOUT_FACTOR = 30  # the wall-clock limit of a step, as a multiple of `step_seconds`


class Termination(NamedTuple):
    """Where and why a worker terminated early."""

    position: Position
    reason: TerminationReason


class Watchdog:
    """A context manager that polls `process` in a thread. The caller updates `position`."""

    def __init__(self, process: psutil.Process, limits: Limits, remaining_seconds: float) -> None:
        self._process, self._limits, self._remaining_seconds = process, limits, remaining_seconds
        self._stop_event = threading.Event()
        self._thread = threading.Thread(target=self._run_thread, daemon=True)
        self.position: Position | None = None  # None until the worker starts its first step
        self.seconds_by_position: dict[Position, float] = {}
        self._total_seconds = 0.0
        self.termination: Termination | None = None  # set when the watchdog kills the worker

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_event.set()
        self._thread.join()

    def _run_thread(self) -> None:
        with suppress(psutil.Error):  # the worker has exited
            self._poll_process()

    def _poll_process(self) -> None:
        position, last_cpu_seconds, baseline_rss = None, None, 0
        step_seconds = step_start = 0.0
        while not self._stop_event.wait(POLL_SECONDS):
            if self.position is None:
                continue
            cpu_seconds, rss = sum(self._process.cpu_times()[:2]), self._process.memory_info().rss
            is_sleeping = self._process.status() == psutil.STATUS_SLEEPING
            cpu_delta = 0 if last_cpu_seconds is None else cpu_seconds - last_cpu_seconds
            charged_seconds = max(cpu_delta, POLL_SECONDS if is_sleeping else 0)
            last_cpu_seconds, baseline_rss = cpu_seconds, baseline_rss or rss
            self._total_seconds += charged_seconds
            step_seconds += charged_seconds
            self.seconds_by_position[position or self.position] = step_seconds
            if position is None or position != self.position:
                position, step_seconds, step_start = self.position, 0.0, time.monotonic()
            wall_seconds = time.monotonic() - step_start
            if reason := self._find_exceeded_limit(step_seconds, wall_seconds, rss - baseline_rss):
                self.termination = Termination(position, reason)
                kill_process(self._process)
                return

    def _find_exceeded_limit(
        self, step_seconds: float, wall_seconds: float, memory_bytes: int
    ) -> TerminationReason | None:
        if step_seconds > self._limits.step_seconds:
            return TerminationReason.STEP_TIMEOUT
        if self._total_seconds > self._remaining_seconds:
            return TerminationReason.SUBMISSION_TIMEOUT
        if step_seconds:  # at the start of a step, memory and writes are due to earlier steps
            if memory_bytes > 2 * self._limits.memory_megabytes * MEGABYTE:  # without RLIMIT_DATA
                return TerminationReason.OUT_OF_MEMORY
            counters = getattr(self._process, "io_counters", lambda: None)()
            if getattr(counters, "write_chars", 0) > MAX_WRITTEN_BYTES:
                return TerminationReason.WRITE_LIMIT
        if wall_seconds > WALL_TIMEOUT_FACTOR * self._limits.step_seconds:
            return TerminationReason.WALL_TIMEOUT
        return None
