"""Running a master's code in its own process, with the same numerical settings as grading.

multiprocessing is not used, because its children import the caller's main script again. A script
without a `__main__` guard would then wait for the class lock that it holds itself.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from autograder.errors import UserError
from autograder.evaluation.environment import NUMERICS_ENVIRONMENT


def run_lesson_tasks[T](tasks: Mapping[str, Callable[[], T]]) -> Iterator[T]:
    """Run the picklable task of each lesson in a new process, and yield the results in order."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(_run_in_subprocess, tasks, tasks.values())


def execute_task(result_file: str) -> None:
    """In the subprocess: run the task on standard input, and store its result or UserError."""
    try:
        result = pickle.load(sys.stdin.buffer)()
    except UserError as error:
        result = UserError(str(error))
    except Exception:
        result = UserError(f"its code raised\n{traceback.format_exc(-4)}")
    except KeyboardInterrupt:  # the parent reports it
        return
    Path(result_file).write_bytes(pickle.dumps(result))


def _run_in_subprocess[T](lesson: str, task: Callable[[], T]) -> T:
    program = (
        f"import sys; sys.path[:] = {list(map(str, sys.path))!a}; "
        f"from {__name__} import execute_task; execute_task(sys.argv[1])"
    )
    with tempfile.TemporaryDirectory() as scratch:
        result_file = Path(scratch, "result.pickle")
        status = subprocess.run(
            [sys.executable, "-c", program, result_file],
            input=pickle.dumps(task),
            env=os.environ | NUMERICS_ENVIRONMENT,
        ).returncode
        if not result_file.exists():
            raise UserError(
                f"{lesson}: the process that runs its code exited with status {status}."
            )
        result: T | UserError = pickle.loads(result_file.read_bytes())
    if isinstance(result, UserError):
        raise UserError(f"{lesson}: {str(result).removeprefix(f'{lesson}: ')}")
    return result
