"""Two ways to start a worker: an unconfined subprocess, or a confined child of a fork server."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import psutil

from autograder.evaluation.environment import NUMERICS_ENVIRONMENT
from autograder.installation import find_package_directories
from autograder.sandbox.limits import Limits, SandboxError

# What Python and its libraries need to start. Confined code inherits no other variable.
INHERITED_VARIABLES = (
    *("HOME", "LD_LIBRARY_PATH", "MPLCONFIGDIR"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"),
)


@dataclass
class WorkerProcess:
    """A running worker, and the streams to and from it."""

    process: psutil.Process
    jobs: IO[bytes]
    replies: IO[bytes]


class SubprocessLauncher:
    """Starts each worker as a new, unconfined Python process. Works on any system."""

    def __init__(self, checks_source: str, preload_modules: list[str], limits: Limits) -> None:
        self.limits = limits
        worker_arguments = [checks_source, preload_modules, limits.memory_megabytes]
        self._worker_arguments = json.dumps(worker_arguments).encode() + b"\n"
        self._resources = ExitStack()
        self._directory = Path(self._resources.enter_context(make_scratch_directory()))
        self._stderr_path = self._directory / "stderr.log"
        self._stderr = self._resources.enter_context(self._stderr_path.open("ab"))
        self._processes: set[psutil.Process] = set()
        self._is_closed = False
        weakref.finalize(self, self._resources.close)

    def close(self) -> None:
        """Kill all workers, and delete the launcher's files."""
        self._is_closed = True
        for process in list(self._processes):
            kill_process(process)
        self._resources.close()

    def read_last_stderr_line(self) -> str:
        """Return the last line that a process wrote to standard error while starting."""
        with suppress(OSError, IndexError):
            return self._stderr_path.read_text(errors="replace").strip().splitlines()[-1]
        return "Its standard error is empty."

    @contextmanager
    def start_worker(self) -> Iterator[WorkerProcess]:
        """Start a worker for one job, and kill it on exit. Thread-safe."""
        if self._is_closed:
            raise SandboxError("The run was stopped.")
        with ExitStack() as stack:
            worker = self._launch_worker(stack)
            self._processes.add(worker.process)
            stack.callback(self._processes.discard, worker.process)
            stack.callback(kill_process, worker.process)
            yield worker

    def _launch_worker(self, stack: ExitStack) -> WorkerProcess:
        process = self._spawn_python("worker", dict(os.environ), stdout=subprocess.PIPE)
        stack.enter_context(process)
        pid = int(process.stdout.readline() or process.pid)
        return WorkerProcess(psutil.Process(pid), process.stdin, process.stdout)

    def _spawn_python(
        self, module: str, environment: dict[str, str], *args: str, **options: Any
    ) -> Any:
        # In a handout these packages are beside the notebook. That directory is then removed from
        # sys.path, because the student's own modules there are not submitted.
        packages = find_package_directories()
        roots = [str(directory.parent) for directory in packages.values()]
        program = (
            f"import sys; sys.path[:0] = {roots!a}; import {', '.join(packages)}; "
            f"del sys.path[:{len(roots)}]; from autograder.sandbox.{module} import main; main()"
        )
        overrides = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "IPYTHONDIR": str(self._directory)}
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", program, *args],
            env=environment | NUMERICS_ENVIRONMENT | overrides,
            cwd=self._directory,
            stdin=subprocess.PIPE,
            stderr=self._stderr,
            **options,
        )
        assert process.stdin
        process.stdin.write(self._worker_arguments)
        process.stdin.flush()
        return process


class ForkServerLauncher(SubprocessLauncher):
    """Forks each worker from a server that has imported the libraries, and confines it. Linux."""

    def __init__(self, checks_source: str, preload_modules: list[str], limits: Limits) -> None:
        # Matplotlib reads its font cache on import, which a confined process cannot.
        super().__init__(checks_source, [*preload_modules, "matplotlib.font_manager"], limits)
        self._control, server_end = socket.socketpair()
        self._control_lock = threading.Lock()
        with server_end:
            server = self._spawn_python(
                "fork_server",
                {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ},
                str(server_end.fileno()),
                pass_fds=[server_end.fileno()],
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._resources.enter_context(self._control)
        self._resources.enter_context(server)
        self._resources.callback(os.killpg, server.pid, signal.SIGKILL)

    def _launch_worker(self, stack: ExitStack) -> WorkerProcess:
        channel, worker_end = socket.socketpair()
        with channel, worker_end, self._control_lock:
            socket.send_fds(self._control, [b"."], [worker_end.fileno()])
            pid = int.from_bytes(self._control.recv(4))
            if not pid:
                raise SandboxError(f"The fork server exited. {self.read_last_stderr_line()}")
            jobs, replies = (stack.enter_context(channel.makefile(mode)) for mode in ("wb", "rb"))
        return WorkerProcess(psutil.Process(pid), jobs, replies)  # type: ignore[arg-type]


def kill_process(process: psutil.Process) -> None:
    """Kill `process`, unless it has already exited."""
    with suppress(psutil.Error):
        process.kill()


@contextmanager
def make_scratch_directory() -> Iterator[str]:
    """Create a temporary directory whose removal never raises, whatever a worker left in it."""
    directory = tempfile.TemporaryDirectory(prefix="rnn-course-", ignore_cleanup_errors=True)
    try:
        yield directory.name
    finally:
        with suppress(RecursionError):  # directories nested a thousand deep
            directory.cleanup()
