"""Deciding the format of a download, from all of its files and the roster together."""

from collections import defaultdict
from typing import NamedTuple

from autograder.errors import UserError
from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.platforms import PLAIN, PLATFORMS
from autograder.lms.platforms.base import AttributedFile, Platform


class Attribution(NamedTuple):
    """The `files` of a download whose paths are in the format of `platform`."""

    platform: Platform
    files: list[AttributedFile]


def attribute_files(files: list[DownloadedFile], context: DownloadContext) -> Attribution:
    """Return the files whose owner is certain, and set `rejection` on the other notebooks."""
    files = [file for file in files if not file.is_ignored]
    attribution = _select_lms(files, context)
    platform, results = attribution or Attribution(PLAIN, PLAIN.attribute_files(files, context))
    _reject_shared_numbers(results)
    by_path = {result.file.parts: result for result in results}
    for file in files:
        if not (result := by_path.get(file.parts)):
            if file.extracted_path:
                file.rejection = "its name does not identify a student"
        elif result.doubt and file.extracted_path:
            file.rejection = result.doubt
    return Attribution(platform, [result for result in results if not result.doubt])


def _reject_shared_numbers(results: list[AttributedFile]) -> None:
    """An LMS numbers its groups apart from its students, so one number can have two owners."""
    named = [(r, r.identity) for r in results if r.identity and r.identity.name and not r.doubt]
    names = defaultdict(set)
    for _, identity in named:
        names[identity.identifiers[0]].add(identity.normalized_name)
    for result, identity in named:
        if len(others := sorted(names[identity.identifiers[0]])) > 1:
            result.doubt = f"{' and '.join(others)} have one number: give --roster or --groups"


def _select_lms(files: list[DownloadedFile], context: DownloadContext) -> Attribution | None:
    """Decide by majority, so that the name which one student gave a file decides nothing."""
    voters = {file.parts for file in files if file.extracted_path} or {f.parts for f in files}
    candidates = [Attribution(p, p.attribute_files(files, context)) for p in PLATFORMS.values()]

    def list_votes(candidate: Attribution) -> list[AttributedFile]:
        return [result for result in candidate.files if result.file.parts in voters]

    def compute_rank(candidate: Attribution) -> tuple[int, bool, int, bool]:
        platform, votes = candidate.platform, list_votes(candidate)
        depth = sum(result.depth for result in votes)  # the LMS names the outer component
        is_roster_platform = platform.name == context.roster_platform
        return len(votes), is_roster_platform, -depth, platform.has_distinctive_file_names

    best = max(candidates, key=compute_rank)
    votes = list_votes(best)
    if 2 * len(votes) > len(voters):
        return best
    if 2 * len({r.file.parts for c in candidates for r in list_votes(c)}) > len(voters):
        names = " and ".join(c.platform.name for c in candidates if list_votes(c))
        raise UserError(f"The download mixes files from {names}. Collect each by itself.")
    # On a tie, a name inside a directory may be the student's own, unless it is distinctive.
    is_lms_name = best.platform.has_distinctive_file_names or any(not r.depth for r in votes)
    return best if votes and 2 * len(votes) == len(voters) and is_lms_name else None
