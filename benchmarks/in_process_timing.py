"""Timings inside one process: a notebook's checks, and the students' code without the grader."""

import io
import json
import os
import time
from contextlib import redirect_stdout

from autograder.authoring.master import Master
from autograder.classroom.paths import ClassPaths, Step
from autograder.evaluation.key import KEY_FILE, LessonKey
from autograder.notebook.lesson import Role, filter_by_role, parse_lesson
from autograder.student import Checker


def time_checks(paths: ClassPaths, assignment: str) -> list[float]:
    """Return the seconds of each check's first call, after the imports, as in a student's kernel.

    This changes the working directory, so call it in a new process.
    """
    import IPython.display  # noqa: F401

    master, durations = Master(paths.get_source_directory(assignment)), []
    os.chdir(master.directory)
    check = Checker(assignment)
    for name in master.checks:
        answer, start = master.get_answer(name), time.perf_counter()
        with redirect_stdout(io.StringIO()):
            check(name, answer)
        durations.append(time.perf_counter() - start)
    return durations


def time_student_code(paths: ClassPaths, assignment: str) -> float:
    """Return the CPU seconds to define and call every submitted answer, after a warm-up."""
    master = Master(paths.get_source_directory(assignment))
    public = LessonKey.read(master.directory / KEY_FILE).exercises
    hidden = LessonKey.read(paths.get_hidden_key_file(assignment)).exercises
    for key in public.values():
        master.run_cases(key)
    total_seconds = 0.0
    for path in paths.get_step_root(Step.SUBMITTED).glob(f"*/{assignment}/*.ipynb"):
        for cell in filter_by_role(parse_lesson(json.loads(path.read_bytes())), Role.ANSWER):
            credit = master.evaluate_answer(public[cell.exercise], cell.source).credit
            start = time.process_time()
            for keys in (public, hidden) if credit else (public,):
                master.run_cases(keys[cell.exercise], cell.source)
            total_seconds += time.process_time() - start
    return total_seconds
