"""The process that runs a student's code. The grader trusts nothing that it sends."""

import importlib
import json
import mmap
import os
import random
import sys
import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import numpy as np
import psutil

from autograder.evaluation.environment import SANDBOX_VARIABLE
from autograder.evaluation.environment_errors import explain_environment_error
from autograder.evaluation.invocation import (
    BoundedStringIO,
    call_answer,
    convert_exception,
    describe_exception,
    is_stub_error,
)
from autograder.evaluation.key_generation import matches_own_forward
from autograder.exercise.spec import load_exercises
from autograder.sandbox.limits import MEGABYTE
from autograder.sandbox.protocol import CellStep, CheckStep, Job, Position
from autograder.sandbox.shell import Shell
from autograder.serialization import decode_json, encode_json

DENIED_AUDIT_EVENTS = {
    *("subprocess.Popen", "os.system", "os.fork", "os.exec", "os.posix_spawn", "os.spawn"),
    *("_winapi.CreateProcess", "socket.__new__", "os.kill"),
}


class Worker:
    """Runs one job. Until then it holds only public data, so a fork server can share it."""

    def __init__(
        self, checks_source: str, preload_modules: list[str], memory_megabytes: int
    ) -> None:
        warnings.simplefilter("ignore")
        for module in preload_modules:
            with suppress(Exception):  # some names in sys.modules cannot be imported
                importlib.import_module(module)
        self._exercises = load_exercises(checks_source)
        self._memory_bytes = memory_megabytes * MEGABYTE
        self._shell = Shell()

    def run_job(
        self, jobs: IO[bytes], replies: IO[bytes], confine_process: Callable[[], None]
    ) -> None:
        """Read one job, call `confine_process`, then run the steps and write the replies."""
        job = Job.decode(jobs.readline())
        self._replies, self._skipped = replies, job.skipped
        self._scratch_directory = job.scratch_directory
        self._configure_process(job.scratch_directory)
        confine_process()
        for index, step in job.steps.items():
            if Position(index, 0) in self._skipped:
                continue
            self._send_reply(position=Position(index, 0))
            if isinstance(step, CellStep):
                self._run_cell(index, step)
            else:
                self._run_check(step)
            self._exit_if_memory_exhausted()

    def _configure_process(self, scratch_directory: str) -> None:
        os.chdir(scratch_directory)
        sys.path.append(scratch_directory)  # for a module that `%%writefile` creates
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = scratch_directory
        os.environ[SANDBOX_VARIABLE] = "1"
        devnull = os.open(os.devnull, os.O_RDWR)
        for standard_stream in (0, 1, 2):
            os.dup2(devnull, standard_stream)
        sys.stdout = sys.stderr = BoundedStringIO()
        sys.setswitchinterval(1e-5)  # a busy background thread must not stall later exercises
        random.seed(0)
        np.random.seed(0)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(0)
            vars(torch)["set_num_threads"] = lambda _: None  # spinning threads would cost CPU time
        if sys.platform == "linux":
            import resource

            # Not RLIMIT_AS: importing a CUDA build of torch maps gigabytes of code.
            max_bytes = psutil.Process().memory_info().data + self._memory_bytes
            resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))

    def _send_reply(self, **fields: Any) -> None:
        self._replies.write(encode_json(fields).encode() + b"\n")
        self._replies.flush()

    def _run_cell(self, index: int, step: CellStep) -> None:
        file_name = f"<cell {index}>"
        try:
            statements = self._shell.parse_statements(step.source, file_name)
        except Exception as error:
            self._send_reply(error=describe_exception(error), review_reason=None)
            return
        for number, statement in enumerate(statements, 1):
            if Position(index, number) in self._skipped:
                continue
            self._send_reply(position=Position(index, number))
            try:
                self._shell.execute_statement(statement, file_name)
            except BaseException as error:
                if not is_stub_error(error):
                    reason = explain_environment_error(error)
                    self._send_reply(error=describe_exception(error), review_reason=reason)
            self._exit_if_memory_exhausted()
        sys.path_importer_cache.pop(self._scratch_directory, None)  # the cell may have added a file

    def _run_check(self, step: CheckStep) -> None:
        exercise, namespace = self._exercises[step.exercise], self._shell.namespace
        cases, matches = decode_json(step.encoded_inputs), False
        try:
            answer = eval(step.expression, namespace)
            results = call_answer(exercise, answer, cases)
            matches = step.check_own_forward and matches_own_forward(exercise, answer, namespace)
        except BaseException as error:
            results = [convert_exception(error)] * len(cases)
        self._exit_if_memory_exhausted()
        self._send_reply(results=[r.serialize() for r in results], matches_own_forward=matches)

    def _exit_if_memory_exhausted(self) -> None:
        """Memory retained by one step would starve later ones, so the run restarts without it."""
        try:
            mmap.mmap(-1, self._memory_bytes // 4, access=mmap.ACCESS_COPY).close()
        except (OSError, MemoryError):
            os.write(self._replies.fileno(), b'{"out_of_memory": true}\n')
            os._exit(1)


def simulate_confinement() -> None:
    """Deny what confinement denies, so that a dry run agrees with grading. Not a security layer."""

    def deny_event(event: str, _: Any) -> None:
        if event in DENIED_AUDIT_EVENTS:
            raise PermissionError(1, "Operation not permitted")

    sys.addaudithook(deny_event)


def main() -> None:
    """Run one job from standard input, unconfined."""
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # On Windows, a virtual environment's python.exe is a launcher with another pid.
    os.write(replies.fileno(), b"%d\n" % os.getpid())
    Worker(*json.loads(jobs.readline())).run_job(jobs, replies, simulate_confinement)
    os._exit(0)
