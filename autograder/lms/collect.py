"""Collecting an LMS download into submitted/."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from autograder.assignments.prepare import Assignment
from autograder.atomic_write import write_atomically
from autograder.classroom.paths import ClassPaths, Step
from autograder.classroom.receipts import load_receipts
from autograder.errors import UserError
from autograder.lms.attribution import attribute_files
from autograder.lms.batch_import import BatchImporter
from autograder.lms.download import DownloadedFile, extract_download
from autograder.lms.download_context import DownloadContext
from autograder.lms.groups import list_stored_groups, read_groups_file
from autograder.lms.ownership import GroupSources, identify_owners
from autograder.lms.platforms import PLAIN
from autograder.lms.platforms.base import Platform
from autograder.lms.roster import read_roster
from autograder.lms.student_registry import StudentRegistry, load_registry, save_registry
from autograder.lms.submission_import import (
    ImportOutcome,
)


@dataclass
class CollectOptions:
    """The optional files of `collect`, and whether an earlier version replaces a later one."""

    roster: Path | None = None
    groups: Path | None = None
    accept_older: bool = False


@dataclass
class CollectResult:
    """The students and groups with each outcome, who is late or missing, and the rejected files."""

    registry: StudentRegistry
    platform: Platform
    outcomes: dict[ImportOutcome, list[str]]
    members: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by group
    late: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    rejected: list[DownloadedFile] = field(default_factory=list)


def collect_download(
    assignment: Assignment, download: Path, options: CollectOptions
) -> CollectResult:
    """Import every submission in the zip or directory `download`."""
    classroom, paths = assignment.classroom, assignment.classroom.paths
    registry, receipts = load_registry(classroom), load_receipts(paths, assignment.name)
    roster = read_roster(options.roster) if options.roster else None
    entries = roster.parse_entries(assignment.name) if roster else []
    groups_file = read_groups_file(options.groups) if options.groups else None
    sources = GroupSources(groups_file, entries, list_stored_groups(receipts, registry))
    context = DownloadContext(
        assignment=assignment.name,
        notebook_stem=assignment.notebook_stem,
        download_name=_resolve_download(download, paths).name,
        registry=registry,
        roster=[entry.identity for entry in entries],
        roster_platform=roster.platform.name if roster and roster.platform is not PLAIN else None,
        group_names=sources.group_names,
    )
    shutil.rmtree(paths.extraction_directory, ignore_errors=True)  # left by a killed run
    paths.extraction_directory.mkdir(parents=True)
    try:
        files = extract_download(download, paths.extraction_directory)
        attribution = attribute_files(files, context)
        if roster:
            identities = filter(None, (file.identity for file in attribution.files))
            roster.validate(entries, assignment.name, {r.identifiers[0] for r in identities})
        ownership = identify_owners(attribution, context, sources)
        save_registry(classroom, registry)
        importer = BatchImporter(assignment, ownership, receipts, registry, attribution.platform)
        outcomes = importer.import_all(options.accept_older)
    finally:
        shutil.rmtree(paths.extraction_directory, ignore_errors=True)
    result = CollectResult(registry, attribution.platform, outcomes)
    result.late = sorted(s for owners in outcomes.values() for s in owners if receipts[s].is_late)
    submitted = set(classroom.list_students(assignment.name))
    for student, group in sorted(ownership.groups.items()):
        if group in submitted and student in submitted:
            registry.warnings.append(f"{student} has a submission, which counts and not {group}'s.")
        elif group in submitted:
            result.members[group].append(student)
    result.missing = sorted(ownership.expected.difference(submitted, *result.members.values()))
    result.rejected = [file for file in files if file.rejection]
    rejections = "".join(f"{str(file)!r}: {file.rejection}\n" for file in result.rejected)
    write_atomically(paths.get_rejections_file(assignment.name), rejections)
    return result


def _resolve_download(download: Path, paths: ClassPaths) -> Path:
    if not download.exists():
        raise UserError(f"There is no file or directory {download}.")
    source, submitted = download.resolve(), paths.get_step_root(Step.SUBMITTED)
    if paths.root.is_relative_to(source) or source.is_relative_to(submitted):
        raise UserError(f"{download} overlaps submitted/. ZIP_OR_DIR must be an LMS download.")
    return source
