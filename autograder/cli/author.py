"""Commands for the authors of lessons."""

from pathlib import Path

import click

from autograder.cli.framework import CommandSection
from autograder.cli.output import format_table
lazy from autograder.authoring.audit import audit_lessons
lazy from autograder.authoring.build import build_course

commands = CommandSection("Commands for authors")
lessons_argument = click.argument("lessons", metavar="[LESSON]...", nargs=-1)


@commands.command("build")
@lessons_argument
@click.option("--check", is_flag=True, help="Write nothing, and fail if course/ is stale.")
def build_lessons(lessons: tuple[str, ...], check: bool) -> int:
    """Build course/ from source/."""
    stale_files = build_course(Path.cwd(), lessons, dry_run=check)
    for lesson, files in stale_files.items():
        changes = f"{'stale:' if check else 'updated'} {', '.join(map(str, files))}"
        print(f"{lesson}: {changes if files else 'up to date'}")
    return 1 if check and any(stale_files.values()) else 0


@commands.command("audit")
@lessons_argument
@click.option("--quick", is_flag=True, help="Try only a seeded sample.")
@click.option("--survivors", is_flag=True, help="List the equivalent mutants.")
def audit_checks(lessons: tuple[str, ...], quick: bool, survivors: bool) -> int:
    """Test the checks on mutants and on alternative correct answers."""
    results = audit_lessons(Path("source").resolve(), lessons, quick)
    header = [
        "lesson",
        "exercises",
        "mistakes",
        "mutants",
        "equivalent",
        "correct answers",
        "seeds",
    ]
    counts = [
        [
            *(result.exercise_count, result.mistake_count, result.mutant_count),
            *(len(result.equivalent_mutants), result.correct_answer_count),
        ]
        for result in results
    ]
    rows = [[r.lesson, *row, r.seed_count] for r, row in zip(results, counts, strict=True)]
    print(format_table([header, *rows, ["all", *map(sum, zip(*counts, strict=True)), ""]]))
    for result in results:
        for line in result.equivalent_mutants if survivors else []:
            print(f"{result.lesson} {line}")
        for line in result.failures:
            print(f"FAILED {result.lesson} {line}")
    return 1 if any(result.failures for result in results) else 0
