"""Moving one student's downloaded notebooks into submitted/, and archiving the previous ones."""

import hashlib
import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from autograder.assignments.prepare import Assignment
from autograder.classroom.paths import Step
from autograder.classroom.receipts import Receipt
from autograder.errors import UserError
from autograder.lms.names import sanitize_id
from autograder.lms.platforms.base import AttributedFile
from autograder.lms.platforms.labels import remove_file_suffix


class ImportOutcome(Enum):
    """How a download's version of a submission relates to the one in submitted/."""

    NEW = "new"
    RESUBMITTED = "resubmitted"
    UNCHANGED = "unchanged"
    OLDER = "older"


@dataclass
class ImportPlan:
    """The `receipt` to store, and then the `files` to put in submitted/, by name."""

    outcome: ImportOutcome
    receipt: Receipt
    files: dict[str, Path]


def plan_import(
    assignment: Assignment,
    student: str,
    notebooks: list[AttributedFile],
    previous: Receipt,
    accept_older: bool,
) -> ImportPlan:
    """Plan to import `notebooks`, unless they are there or, without `accept_older`, outdated."""
    submission = assignment.classroom.get_submission(student, assignment.name)
    if submission.is_symlink:
        raise UserError(f"{submission.directory} is a link, and is not followed")
    selected = select_latest_uploads(notebooks)
    for notebook in notebooks:
        if notebook not in selected:
            notebook.file.rejection = "this download contains a later upload"
    try:
        current_digest = _hash_notebooks(submission.find_notebooks())
    except UserError:
        current_digest = None
    files = _assign_file_names(selected, assignment.notebook_stem)
    digest, latest = _hash_notebooks(files.values()), get_latest_upload(selected)
    order = compare_uploads(latest, previous)
    is_earlier_upload, is_later_upload = order < 0, order > 0
    receipt = replace(previous, is_late=latest.is_late)
    if latest.platform:
        receipt.platform, receipt.feedback_prefix = latest.platform, latest.feedback_prefix
        receipt.upload_id = latest.upload_id
    else:  # feedback on emailed work still goes by the LMS
        receipt.file_date = latest.upload_id or previous.file_date
    if digest == current_digest:
        is_outdated = is_earlier_upload or (previous.platform and not latest.platform)
        return ImportPlan(ImportOutcome.UNCHANGED, previous if is_outdated else receipt, {})
    was_replaced = digest in previous.replaced_digests and not is_later_upload
    if (is_earlier_upload or was_replaced) and not accept_older:
        for notebook in selected:
            notebook.file.rejection = (
                "a later version is already collected (--older collects this one)"
            )
        return ImportPlan(ImportOutcome.OLDER, previous, {})
    replaced_digests = dict.fromkeys([*previous.replaced_digests, current_digest])
    receipt.replaced_digests = [d for d in replaced_digests if d and d != digest]
    outcome = ImportOutcome.RESUBMITTED if current_digest else ImportOutcome.NEW
    return ImportPlan(outcome, receipt, files)


def compare_uploads(upload: AttributedFile, receipt: Receipt) -> int:
    """Return a positive number if `upload` is later, a negative one if earlier, and else 0."""
    if not upload.platform:
        previous_id = receipt.file_date
    else:
        previous_id = receipt.upload_id if upload.platform == receipt.platform else 0
    return upload.upload_id - previous_id if upload.upload_id and previous_id else 0


def get_latest_upload(notebooks: list[AttributedFile]) -> AttributedFile:
    """Return the notebook with the highest `upload_id`."""
    return max(notebooks, key=lambda notebook: notebook.upload_id)


def select_latest_uploads(notebooks: list[AttributedFile]) -> list[AttributedFile]:
    """Return the last attempt, or else the last upload of each name."""
    latest_ids: dict[str | None, int] = {}
    keys = [None if n.is_whole_attempt else _get_base_name(n) for n in notebooks]
    for key, notebook in zip(keys, notebooks, strict=True):
        latest_ids[key] = max(latest_ids.get(key, 0), notebook.upload_id)
    return [n for key, n in zip(keys, notebooks, strict=True) if n.upload_id == latest_ids[key]]


def replace_submission(assignment: Assignment, student: str, files: dict[str, Path]) -> None:
    """Stage the directory and rename it, so that a kill cannot leave a partial submission."""
    paths = assignment.classroom.paths
    directory = paths.get_student_directory(Step.SUBMITTED, student, assignment.name)
    staging_directory = next(iter(files.values())).with_suffix(".staging")
    staging_directory.mkdir()
    for name, path in files.items():
        path.rename(staging_directory / name)
    assignment.classroom.archive_submission(student, assignment.name)
    directory.parent.mkdir(parents=True, exist_ok=True)
    staging_directory.rename(directory)


def _get_base_name(notebook: AttributedFile) -> str:
    """Return the name without its suffix, or the "-1" that Canvas adds to a repeated name."""
    return re.sub(r"-\d+$", "", remove_file_suffix(notebook.original_name))


def _assign_file_names(notebooks: list[AttributedFile], lesson_stem: str) -> dict[str, Path]:
    """A single notebook gets the lesson's name, which is the only one that nbgrader looks for."""
    files: dict[str, Path] = {}
    for notebook in notebooks:
        if len(notebooks) == 1 or _get_base_name(notebook) == lesson_stem:
            stem = lesson_stem
        else:
            stem = sanitize_id(remove_file_suffix(notebook.original_name)) or "notebook"
        names = (f"{stem}-{n}.ipynb" if n > 1 else f"{stem}.ipynb" for n in itertools.count(1))
        assert notebook.file.extracted_path
        files[next(name for name in names if name not in files)] = notebook.file.extracted_path
    return files


def _hash_notebooks(paths: Iterable[Path]) -> str:
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in paths)
    return hashlib.sha256(b"".join(digests)).hexdigest()
