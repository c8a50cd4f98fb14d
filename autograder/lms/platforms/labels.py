"""Reading the name of a file or directory that a person chose, and that may name a student."""

import re

from autograder.lms.download_context import DownloadContext
from autograder.lms.names import split_words

FILE_SUFFIX = re.compile(r"(\.(zip|ipynb|json|txt))+$", re.IGNORECASE)
COPY_NUMBER = r"\([0-9]{1,2}\)"
DATE = re.compile(
    r"(?<![^\W_])(?:"
    r"(?P<year>20[0-9]{2})[-_. ](?P<month>[01]?[0-9])[-_. ](?P<day>[0-3]?[0-9])"
    r"|[0-3]?[0-9][-_. ][0-3]?[0-9][-_. ]20[0-9]{2})(?![^\W_])"
)
GENERIC_WORD = re.compile(
    "(hw|homework|assignment|lab|lesson|exercise|problem|pset|ps|part|project|notebook|code|src"
    "|work|answer|solution|submission|submitted|draft|final|old|new|latest|copy|of|backup|scratch"
    "|experiment|plot|note|test|mywork|checkpoint"
    "|untitled|version|v|attempt|try|my|course|rnn|content|file|main)s?[0-9]{0,2}|[0-9]{1,2}"
)
SECTION_WORD = re.compile(
    "(section|sec|lab|tutorial|recitation|seminar|class|cohort|week|late|submitted|submission"
    "|(mon|tues|wednes|thurs|fri)day)s?([0-9]*|[a-f])"
)


def remove_file_suffix(part: str) -> str:
    """Return the path component `part` without the suffix of a notebook or zip."""
    return FILE_SUFFIX.sub("", part)


def extract_label(part: str, context: DownloadContext) -> str:
    """Return `part` without its suffix, a date, a browser's copy number and the lesson's name."""
    names = sorted(context.lesson_names, key=len, reverse=True)
    lesson = "|".join(r"[\W_]*".join(map(re.escape, name.split())) for name in names)
    pattern = rf"(?i)(?<![^\W_])(?:{lesson})(?![^\W_])|{COPY_NUMBER}"
    return re.sub(pattern, "", DATE.sub("", remove_file_suffix(part))).strip("-_. ")


def is_generic_label(part: str, context: DownloadContext) -> bool:
    """Return whether `part`, such as "gru (1)" or "hw4_final", cannot be a student's name."""
    words = split_words(extract_label(part, context).casefold())
    return not remove_file_suffix(part).isdigit() and all(map(GENERIC_WORD.fullmatch, words))


def is_section_label(part: str) -> bool:
    """Return whether `part`, such as "Section A", names a part of the class."""
    return any(map(SECTION_WORD.fullmatch, split_words(remove_file_suffix(part).casefold())))
