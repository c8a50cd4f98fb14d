"""The listing of a download and its context, with no class directory."""

from pathlib import Path

from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.identity import IdentityRecord


def make_files(paths):
    """Each notebook has a different content."""
    files = [DownloadedFile(tuple(path.split("/")), is_ignored=path[0] == ".") for path in paths]
    for file in files:
        if ".ipynb" in file.parts[-1]:
            file.extracted_path, file.digest = Path("extracted"), str(file).encode()
    return files


def make_context(roster=(), groups=(), **fields):
    """`roster` maps each student's identifier to their name."""
    records = [IdentityRecord([identifier], "", name) for identifier, name in dict(roster).items()]
    return DownloadContext(
        "04-gru", "gru", "download.zip", roster=records, group_names=groups, **fields
    )
