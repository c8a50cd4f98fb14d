"""Extracting the notebooks of an LMS download. No name in the download is ever used as a path."""

import hashlib
import os
import re
import shutil
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

lazy from bs4 import UnicodeDammit

from autograder.classroom.submission import IGNORED_PREFIXES
from autograder.errors import UserError
from autograder.notebook.reader import MAX_NOTEBOOK_MEGABYTES, is_notebook

MAX_GIGABYTES, MAX_FILES = 20, 200_000
MAX_NESTED_GIGABYTES, MAX_NESTED_FILES = 2, 50_000
MAX_ZIP_DEPTH = 4
MAX_LINE_BYTES = 1000
LINK_REJECTION = "it is a link or a special file, and those are not followed"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)
UTF8_NAME_FLAG, ENCRYPTED_FLAG = 0x800, 0x1

PathParts = tuple[str, ...]


@dataclass
class DownloadedFile:
    """A file in a download. A nested zip counts as a directory in `parts`."""

    parts: PathParts
    extracted_path: Path | None = None  # only notebooks are extracted
    rejection: str | None = None  # why the file is not collected
    is_ignored: bool = False  # a hidden or system file, which is not reported by name
    digest: bytes | None = None  # of a notebook's content
    first_line: str = ""  # of a text file, which may be the LMS's receipt

    def __str__(self) -> str:
        return "/".join(self.parts)


class QuotaExceededError(Exception):
    """An archive expands to more bytes or files than its quota."""


@dataclass
class Quota:
    """The limits on what one archive may expand to, and its usage so far."""

    max_gigabytes: int
    max_files: int
    byte_count: int = 0
    file_count: int = 0

    def consume(self, byte_count: int, file_count: int) -> None:
        """Add to the usage, and raise QuotaExceededError if it exceeds a limit."""
        self.byte_count += byte_count
        self.file_count += file_count
        if self.byte_count > self.max_gigabytes * 2**30 or self.file_count > self.max_files:
            raise QuotaExceededError(
                f"it expands to more than {self.max_gigabytes} GB or {self.max_files:,} files"
            )


def extract_download(download: Path, scratch_directory: Path) -> list[DownloadedFile]:
    """List every file of the zip or directory `download`, copying notebooks to the scratch."""
    extractor = _Extractor(scratch_directory)
    try:
        if download.is_dir():
            extractor.extract_directory(download)
        else:
            extractor.extract_zip(download, (), extractor.total_quota, depth=1)
    except QuotaExceededError as error:
        raise UserError(f"{download} is too large: {error}. Collect it in parts.") from None
    except ZIP_ERRORS as error:
        raise UserError(f"{download} is neither a directory nor a valid zip ({error}).") from None
    return sorted(extractor.files, key=lambda file: file.parts)


class _Extractor:
    def __init__(self, scratch_directory: Path) -> None:
        self.files: list[DownloadedFile] = []
        self.total_quota = Quota(MAX_GIGABYTES, MAX_FILES)
        self._scratch_directory, self._copy_count = scratch_directory, 0

    def extract_directory(self, root: Path) -> None:
        pending: list[tuple[Path, PathParts]] = [(root, ())]
        while pending:
            directory, parent_parts = pending.pop()
            for path in directory.iterdir():
                parts, status = (*parent_parts, _decode_name(os.fsencode(path.name))), path.lstat()
                self.total_quota.consume(status.st_size, 1)
                if stat.S_ISDIR(status.st_mode):
                    pending.append((path, parts))
                elif not stat.S_ISREG(status.st_mode):
                    self.files.append(DownloadedFile(parts, rejection=LINK_REJECTION))
                else:
                    open_file = partial(_open_binary, path)
                    self._add_file(parts, status.st_size, open_file, self.total_quota, depth=0)

    def extract_zip(self, path: Path, parent_parts: PathParts, quota: Quota, depth: int) -> None:
        with zipfile.ZipFile(path) as archive:
            members = [m for m in archive.infolist() if not m.filename.endswith(("/", "\\"))]
            quota.consume(sum(member.file_size for member in members), len(members))
            for member in members:
                member_parts = _split_member_name(member)
                parts = (*parent_parts, *member_parts)
                if rejection := _get_member_rejection(member, member_parts):
                    self.files.append(DownloadedFile(parts, rejection=rejection))
                else:
                    open_file = partial(archive.open, member)
                    self._add_file(parts, member.file_size, open_file, quota, depth)

    def _add_file(
        self,
        parts: PathParts,
        size: int,
        open_file: Callable[[], IO[bytes]],
        quota: Quota,
        depth: int,
    ) -> None:
        file, is_zip = DownloadedFile(parts), parts[-1].lower().endswith(".zip")
        if _is_ignored(parts):
            file.is_ignored, file.rejection = True, "it is a hidden or system file"
        elif is_zip and depth >= MAX_ZIP_DEPTH:
            file.rejection = f"zips are opened only {MAX_ZIP_DEPTH} deep"
        else:
            try:
                if is_zip:
                    path = self._copy_to_scratch(open_file)
                    file.rejection = self._extract_nested_zip(path, parts, quota, depth)
                else:
                    self._extract_notebook(file, size, open_file)
            except (*ZIP_ERRORS, PermissionError) as error:
                file.rejection = f"it cannot be read ({error})"
        if file.rejection or file.extracted_path:  # an extracted zip is listed by its members
            self.files.append(file)

    def _extract_notebook(
        self, file: DownloadedFile, size: int, open_file: Callable[[], IO[bytes]]
    ) -> None:
        if not is_notebook(file.parts[-1], open_file):
            file.rejection = "it is not a notebook"
            if file.parts[-1].endswith(".txt"):
                with open_file() as stream:
                    file.first_line = stream.readline(MAX_LINE_BYTES).decode(errors="replace")
        elif size > MAX_NOTEBOOK_MEGABYTES * 2**20:
            file.rejection = f"it is larger than the limit of {MAX_NOTEBOOK_MEGABYTES} MB"
        else:
            file.extracted_path = self._copy_to_scratch(open_file)
            file.digest = hashlib.sha256(file.extracted_path.read_bytes()).digest()

    def _extract_nested_zip(
        self, path: Path, parts: PathParts, outer_quota: Quota, depth: int
    ) -> str | None:
        """Return a rejection or None. A student's zip has its own quota, and so fails alone."""
        is_outermost = outer_quota is self.total_quota
        quota = Quota(MAX_NESTED_GIGABYTES, MAX_NESTED_FILES) if is_outermost else outer_quota
        start = len(self.files)
        try:
            self.extract_zip(path, parts, quota, depth + 1)
        except QuotaExceededError as error:
            return str(error)
        finally:
            path.unlink()
        if is_outermost:
            notebooks = filter(None, (file.extracted_path for file in self.files[start:]))
            outer_quota.consume(sum(notebook.stat().st_size for notebook in notebooks), 0)
        return None if len(self.files) > start else "it is an empty zip"

    def _copy_to_scratch(self, open_file: Callable[[], IO[bytes]]) -> Path:
        self._copy_count += 1
        path = self._scratch_directory / str(self._copy_count)
        with open_file() as source, path.open("wb") as destination:
            shutil.copyfileobj(source, destination)
        return path


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _decode_name(name: bytes) -> str:
    """macOS writes UTF-8 names without setting the flag, and Explorer uses the OEM code page."""
    decoded = UnicodeDammit(name, known_definite_encodings=["utf-8", "cp850"])
    return unicodedata.normalize("NFC", decoded.unicode_markup or "")


def _split_member_name(member: zipfile.ZipInfo) -> list[str]:
    # zipfile has already decoded a name that has the flag, or a Unicode Path extra field.
    is_unicode = member.flag_bits & UTF8_NAME_FLAG or member.filename != member.orig_filename
    name = _decode_name(member.filename.encode("utf-8" if is_unicode else "cp437"))
    return [part for part in re.split(r"[/\\]", name) if part != "."] or [""]


def _get_member_rejection(member: zipfile.ZipInfo, parts: list[str]) -> str | None:
    if ".." in parts or re.fullmatch(r"([A-Za-z]:)?", parts[0]):
        return "its path leads out of the archive"
    if stat.S_ISLNK(member.external_attr >> 16):
        return LINK_REJECTION
    if member.flag_bits & ENCRYPTED_FLAG:
        return "it is encrypted"
    # Only these two methods are guaranteed to stop at the size that the archive declares.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "its compression method is not deflate"
    return None


def _is_ignored(parts: PathParts) -> bool:
    is_windows_metadata = parts[-1].lower() in ("thumbs.db", "desktop.ini")
    return is_windows_metadata or any(part.startswith(IGNORED_PREFIXES) for part in parts)
