"""Splitting the name of a file from Canvas, in which a group's name or the file's may hold numbers.

`group_1_14_505_gru.ipynb` is from user 14, and `sampleada_11_501_4_gru.ipynb` from user 11.
"""

import re
from dataclasses import dataclass, replace

from autograder.lms.download import DownloadedFile
from autograder.lms.download_context import DownloadContext
from autograder.lms.names import GROUP_WORDS, is_similar_name

IDS = re.compile(
    r"(?<![^_])(?=(?P<ids>(?P<late>LATE_)?"
    r"(?:anon_(?P<anon>[A-Za-z0-9]+)|(?P<user>[1-9][0-9]*))_(?P<attachment>[1-9][0-9]*_)?)"
    r"(?P<file>(?(attachment).+|(?:text|link)\.html))\Z)"
)
YEAR, MONTH, DAY = "20[0-9]{2}", "(0?[1-9]|1[0-2])", "(0?[1-9]|[12][0-9]|3[01])"
DATE = re.compile(f"({YEAR}_{MONTH}_{DAY}|{DAY}_{DAY}_{YEAR})(?![0-9])")
DATE_AND_TIME = re.compile(f"{YEAR}[01][0-9][0-3][0-9]_[0-9]{{1,4}}_")
GROUP_NAME = re.compile(rf"(.*[\W_])?({GROUP_WORDS}).*|.*({GROUP_WORDS})[\W\d_]*|[\d_]+", re.I)
MIN_REAL_ATTACHMENT_ID = 100  # a smaller number is more likely an exercise's
UNNUMBERED_GROUP_NAME = re.compile(rf".*({GROUP_WORDS})", re.IGNORECASE)


@dataclass(frozen=True)
class CanvasName:
    """One way to split the component `depth` of the path of `file`."""

    file: DownloadedFile
    depth: int
    label: str  # the student's or the group's name
    user: str
    is_anonymous: bool
    is_late: bool
    attachment: int
    prefix: str
    original_name: str
    has_date: bool
    doubt: str | None = None

    @property
    def identifier(self) -> str:
        """The identifier of the user."""
        return f"canvas:{self.user}"

    @property
    def is_in_zip(self) -> bool:
        """Whether Canvas named a zip that contains the file."""
        return self.depth < len(self.file.parts) - 1

    @property
    def is_group_name(self) -> bool:
        """Whether the label looks like a group's. Canvas removes the spaces between its words."""
        return bool(GROUP_NAME.fullmatch(self.label))

    def is_confirmed(self, context: DownloadContext) -> bool:
        """Return whether the user is known under the label, and no group has that name."""
        names = context.get_names(self.identifier)
        # A new surname keeps the first name, which comes last and may have two letters.
        keeps_first_name = (
            self.attachment >= MIN_REAL_ATTACHMENT_ID
            and not self.is_group_name
            and any(name.endswith(self.label[-2:]) for name in names if self.label)
        )
        is_similar = keeps_first_name or any(is_similar_name(self.label, name) for name in names)
        return is_similar and not context.find_groups(self.label)

    def is_contradicted(self, context: DownloadContext) -> bool:
        """Return whether the user is known only under other names than the label."""
        has_names = self.label and context.get_names(self.identifier)
        return bool(has_names) and not self.is_confirmed(context)


def parse_path(file: DownloadedFile, context: DownloadContext) -> CanvasName | None:
    """Parse the name of `file` or of its zip, or return None if Canvas did not name it."""
    for depth, part in enumerate(file.parts):
        is_uploaded_file = depth == len(file.parts) - 1 or part.lower().endswith(".zip")
        if is_uploaded_file and (splits := _list_splits(file, depth)):
            return _select_split(splits, context)
    return None


def _list_splits(file: DownloadedFile, depth: int) -> list[CanvasName]:
    part, splits, ids_start = file.parts[depth], [], -1
    for match in IDS.finditer(part):
        previous_start, ids_start = ids_start, match.start("anon" if match["anon"] else "user")
        if ids_start == previous_start:
            continue  # the same ids again, with LATE as the end of the name
        is_last = depth == len(file.parts) - 1
        splits.append(
            CanvasName(
                file=file,
                depth=depth,
                label=part[: match.start()].removesuffix("_"),
                user=match["anon"] or match["user"],
                is_anonymous=bool(match["anon"]),
                is_late=bool(match["late"]),
                attachment=int((match["attachment"] or "0").rstrip("_")),
                prefix=part[: match.end("ids")],
                original_name=match["file"] if is_last else file.parts[-1],
                has_date=bool(
                    DATE.match(part, ids_start)
                    or DATE.match(part, match.start("attachment"))
                    or DATE_AND_TIME.match(part, ids_start)
                ),
            )
        )
    return splits


def _select_split(splits: list[CanvasName], context: DownloadContext) -> CanvasName:
    if splits[0].is_anonymous:
        return splits[0]
    splits = [split for split in splits if split.label] or splits
    if confirmed := [split for split in splits if split.is_confirmed(context)]:
        return confirmed[0]
    named = [split for split in splits if context.find_groups(split.label)]
    listed = [split for split in named or splits if context.is_listed(split.identifier)]
    splits = listed or named or splits
    if len(splits) == 1:
        return splits[0]
    if not named and UNNUMBERED_GROUP_NAME.fullmatch(splits[0].label):
        return splits[1]
    if not (listed or named):
        return splits[0]
    users = " or ".join(split.user for split in splits)
    return replace(splits[0], doubt=f"its name can mean user {users}: give --roster and --groups")
