"""Timing shell commands from start to exit, as a user would run them."""

import os
import subprocess
import sysconfig
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ENVIRONMENT = os.environ | {"PATH": f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"}
LOG_FILE = "benchmark.log"
MEMORY_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class ResourceUsage:
    """A command's wall-clock time, and the peak memory of all its processes."""

    seconds: float
    peak_megabytes: float


def time_command(command: str, *directories: Path) -> float:
    """Run `command` in all `directories` concurrently, and return the wall-clock seconds."""
    start = time.perf_counter()
    processes = [_start_command(command, directory) for directory in directories]
    for process, directory in zip(processes, directories, strict=True):
        _require_success(process, directory)
    return time.perf_counter() - start


def profile_command(command: str, directory: Path) -> ResourceUsage:
    """Time `command` in `directory`, and poll its memory. PSS counts each shared page once."""
    start, peak_bytes = time.perf_counter(), 0
    process = _start_command(command, directory)
    while process.poll() is None:
        total_bytes = 0
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for member in [parent, *parent.children(recursive=True)]:
                with suppress(psutil.Error):
                    total_bytes += member.memory_full_info().pss
        peak_bytes = max(peak_bytes, total_bytes)
        with suppress(subprocess.TimeoutExpired):
            process.wait(MEMORY_POLL_SECONDS)
    _require_success(process, directory)
    return ResourceUsage(time.perf_counter() - start, peak_bytes / 2**20)


def _start_command(command: str, directory: Path) -> subprocess.Popen[bytes]:
    with (directory / LOG_FILE).open("ab") as log:
        return subprocess.Popen(
            command, shell=True, cwd=directory, env=ENVIRONMENT, stdout=log, stderr=log
        )


def _require_success(process: subprocess.Popen[bytes], directory: Path) -> None:
    if status := process.wait():
        log_tail = (directory / LOG_FILE).read_text()[-2000:]
        raise SystemExit(f"{process.args!r} exited with status {status}:\n{log_tail}")
