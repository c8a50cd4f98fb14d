"""Time rnn-course and stock nbgrader on the same submissions. Run it on an idle machine."""

import argparse
import os
import secrets
import shutil
import statistics
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from command_timing import profile_command, time_command
from in_process_timing import time_checks, time_student_code
from sample_class import write_submissions

from autograder.authoring.process_pool import run_lesson_tasks
from autograder.classroom.directory import Classroom
from autograder.classroom.paths import ClassPaths, Step
from autograder.cli.output import format_table
from autograder.gradebook.grades import read_grades

CLASS_SIZE = 100
LARGE_CLASS_SIZE = 1000
REGRADE_CLASS_SIZE = 300
PROCESSOR_COUNT = os.process_cpu_count() or 1
STOCK_COMMAND = "nbgrader autograde {0} && nbgrader generate_feedback {0}"
SCALING_ASSIGNMENTS = ("04-gru", "09-gpu-training")  # one in NumPy, and the slowest in torch


@dataclass(frozen=True)
class GradingTimes:
    """The seconds to grade one assignment for `CLASS_SIZE` students."""

    rnn_course: float
    stock: float
    stock_parallel: float  # as two processes
    student_code: float  # the CPU time of the answers alone


def copy_class(
    template: ClassPaths, name: str, assignment: str, indices: range, seed: int
) -> ClassPaths:
    """Copy `template` to its sibling directory `name`, and add the students in `indices`."""
    paths = ClassPaths(template.root.with_name(name))
    shutil.rmtree(paths.root, ignore_errors=True)
    shutil.copytree(template.root, paths.root)
    write_submissions(paths, assignment, indices, seed)
    return paths


def copy_stock_class(
    template: ClassPaths, name: str, assignment: str, indices: range, seed: int
) -> ClassPaths:
    """Call `copy_class`, and empty the copy's configuration so that nbgrader loads no plugins."""
    paths = copy_class(template, name, assignment, indices, seed)
    paths.config_file.write_text("")
    return paths


def read_passed_exercises(paths: ClassPaths, assignment: str) -> dict[str, set[str]]:
    """Return the exercises with a full autograded score, by student."""
    return {
        student: {name for name, g in grades.cells.items() if g.auto_score == g.max_score}
        for student, grades in read_grades(Classroom(paths.root), assignment).items()
    }


def time_graders(
    template: ClassPaths, assignment: str, sample_size: int, seed: int
) -> GradingTimes:
    """Time rnn-course on the whole class, and extrapolate stock from `sample_size` students."""
    paths = copy_class(template, "rnn-course", assignment, range(CLASS_SIZE), seed)
    rnn_course_seconds = time_command(f"rnn-course grade {assignment}", paths.root)
    expected = read_passed_exercises(paths, assignment)

    def time_stock(*shards: range) -> float:
        copies = [
            copy_stock_class(template, f"stock{index}", assignment, shard, seed)
            for index, shard in enumerate(shards)
        ]
        seconds = time_command(STOCK_COMMAND.format(assignment), *(copy.root for copy in copies))
        for copy, shard in zip(copies, shards, strict=True):
            actual = read_passed_exercises(copy, assignment)
            if len(actual) != len(shard) or not actual.items() <= expected.items():
                raise SystemExit(f"{assignment}: the graders disagree on which exercises pass")
        return seconds

    single, serial = time_stock(range(1)), time_stock(range(sample_size))
    parallel = time_stock(range(0, sample_size, 2), range(1, sample_size, 2))
    # Stock's start-up time is a fixed cost, so only the remainder scales with the class size.
    startup = single - (serial - single) / (sample_size - 1)
    stock, stock_parallel = (
        startup + (seconds - startup) * CLASS_SIZE / sample_size for seconds in (serial, parallel)
    )
    [student_code] = run_lesson_tasks({assignment: partial(time_student_code, paths, assignment)})
    return GradingTimes(rnn_course_seconds, stock, stock_parallel, student_code)


def compare_graders(template: ClassPaths, sample_size: int, seed: int) -> None:
    """Print the times and speedups of `time_graders` for every assignment of `template`."""
    rows: list[list[object]] = []
    speedups, parallel_speedups = [], []
    for assignment in Classroom(template.root).assignments:
        times = time_graders(template, assignment, sample_size, seed)
        speedups.append(times.stock / times.rnn_course)
        parallel_speedups.append(times.stock_parallel / times.rnn_course)
        student_fraction = times.student_code / (times.rnn_course * PROCESSOR_COUNT)
        values = [times.rnn_course, times.stock, speedups[-1]]
        values += [times.stock_parallel, parallel_speedups[-1]]
        rows.append([assignment, *(round(value, 1) for value in values), f"{student_fraction:.0%}"])
        print(*rows[-1], flush=True)
    mean, parallel_mean = (
        round(statistics.geometric_mean(column), 1) for column in (speedups, parallel_speedups)
    )
    header = ["lesson", "rnn-course, s", "stock, s", "ratio", "stock x2, s", "ratio"]
    footer = ["geometric mean", "", "", mean, "", parallel_mean, ""]
    print(f"\nA class of {CLASS_SIZE}; stock timed on {sample_size} of them")
    print(format_table([[*header, "students' code"], *rows, footer]))


def benchmark_large_class(template: ClassPaths, assignment: str, seed: int) -> None:
    """Print the cost of `grade`, `report`, `export` and `collect` at `LARGE_CLASS_SIZE`."""
    for size in (CLASS_SIZE, LARGE_CLASS_SIZE):
        paths = copy_class(template, "rnn-course", assignment, range(size), seed)
        usage = profile_command(f"rnn-course grade {assignment}", paths.root)
        milliseconds, megabytes = 1000 * usage.seconds / size, usage.peak_megabytes
        print(f"  {size} students: {milliseconds:.0f} ms each, {megabytes:.0f} MB at the peak")
    for command in ("report", "export"):
        seconds = time_command(f"rnn-course {command} {assignment}", paths.root)
        print(f"  {command}, {LARGE_CLASS_SIZE} students: {seconds:.1f} s")
    archive = _move_submissions_to_canvas_zip(paths, assignment)
    paths = copy_class(template, "rnn-course", assignment, range(0), seed)
    seconds = time_command(f"rnn-course collect {assignment} {archive}", paths.root)
    print(f"  collect, {LARGE_CLASS_SIZE} students: {seconds:.1f} s")


def benchmark_regrading(template: ClassPaths, assignment: str, seed: int) -> None:
    """Print the time of `grade` on a graded class, with no submission changed and with one."""
    command = f"rnn-course grade {assignment}"
    paths = copy_class(template, "rnn-course", assignment, range(REGRADE_CLASS_SIZE), seed)
    time_command(command, paths.root)
    seconds = time_command(command, paths.root)
    print(f"  nothing new, {REGRADE_CLASS_SIZE} students: {seconds:.1f} s")
    write_submissions(paths, assignment, range(1), seed + 1)
    stock_paths = copy_stock_class(template, "stock", assignment, range(1), seed + 1)
    stock_seconds = time_command(STOCK_COMMAND.format(assignment), stock_paths.root)
    seconds = time_command(command, paths.root)
    print(
        f"  one changed of {REGRADE_CLASS_SIZE}: {seconds:.1f} s "
        f"(stock, that one alone: {stock_seconds:.1f} s)"
    )


def benchmark_student_latency(template: ClassPaths) -> None:
    """Print the latency of the checks in a notebook, and of `rnn-course --help`."""
    durations = []
    for assignment in Classroom(template.root).assignments:  # serially, to avoid CPU contention
        [times] = run_lesson_tasks({assignment: partial(time_checks, template, assignment)})
        durations += times
    median, maximum = 1000 * statistics.median(durations), 1000 * max(durations)
    print(
        f"\n{len(durations)} checks in a notebook: median {median:.0f} ms, slowest {maximum:.0f} ms"
    )
    help_durations = [time_command("rnn-course --help", template.root) for _ in range(9)]
    print(f"rnn-course --help: {statistics.median(help_durations):.2f} s")


def _move_submissions_to_canvas_zip(paths: ClassPaths, assignment: str) -> str:
    directory = paths.root.with_name("download")
    directory.mkdir()
    notebooks = paths.get_step_root(Step.SUBMITTED).glob(f"*/{assignment}/*.ipynb")
    for number, path in enumerate(notebooks, 1):
        path.rename(directory / f"sample_{number}_{number}_{path.name}")
    archive = shutil.make_archive(str(directory), "zip", directory)
    shutil.rmtree(directory)
    return archive


def main() -> None:
    """Run the benchmarks that the command line selects, in a temporary class."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lessons", nargs="*", help="compare only these, and skip the other timings")
    parser.add_argument(
        "--stock-sample", type=int, default=12, help="the number of students to time stock on"
    )
    parser.add_argument(
        "--seed", type=int, default=secrets.randbelow(10**6), help="the seed of the submissions"
    )
    options = parser.parse_args()
    print(f"Seed {options.seed}, {PROCESSOR_COUNT} processors")
    with tempfile.TemporaryDirectory() as scratch:
        lessons_option = f"--lessons {' '.join(options.lessons)}" if options.lessons else ""
        seconds = time_command(f"rnn-course init class {lessons_option}", Path(scratch))
        print(f"init: {seconds:.0f} s", flush=True)
        template = ClassPaths(Path(scratch) / "class")
        compare_graders(template, options.stock_sample, options.seed)
        if not options.lessons:
            for assignment in SCALING_ASSIGNMENTS:
                print(f"\n{assignment}")
                benchmark_large_class(template, assignment, options.seed)
                benchmark_regrading(template, assignment, options.seed)
            benchmark_student_latency(template)


if __name__ == "__main__":
    main()
