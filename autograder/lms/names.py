"""Normalizing students' names for comparison, and deriving ids from them."""

import re
import unicodedata

MAX_ID_LENGTH = 40  # characters, of up to four bytes each
GROUP_WORDS = "team|group|groupe|gruppe|grupo|gruppo|groep|equipo|équipe"
MIN_SHARED_LETTERS = 3


def split_words(name: str, keep: str = "") -> list[str]:
    """Split at non-letters except `keep`. `\\w` would also split at Hindi and Thai vowel signs."""
    text = unicodedata.normalize("NFKC", name).replace("'", "").replace("’", "")
    characters = (c if c in keep or unicodedata.category(c)[0] in "LMN" else " " for c in text)
    return "".join(characters).split()


def normalize_name(name: str) -> str:
    """Return `name` case-folded, without punctuation, and with single spaces."""
    return " ".join(split_words(name)).casefold()


def join_words(name: str) -> str:
    """Return `name` normalized, and without spaces."""
    return normalize_name(name).replace(" ", "")


def is_same_name(first: str, second: str) -> bool:
    """Return whether one name has all the words of the other, in any order."""
    first_words, second_words = (set(normalize_name(name).split()) for name in (first, second))
    return first_words <= second_words or second_words <= first_words


def is_similar_name(label: str, name: str) -> bool:
    """Return whether `label` starts or ends as a form of `name` does, as after a change of name."""
    joined = join_words(label)
    return bool(joined) and any(
        form[:MIN_SHARED_LETTERS] == joined[:MIN_SHARED_LETTERS]
        or form[-MIN_SHARED_LETTERS:] == joined[-MIN_SHARED_LETTERS:]
        for form in list_joined_forms(name)
    )


def is_group_name(name: str) -> bool:
    """Return whether `name` has a word such as "team"."""
    return any(re.fullmatch(rf"({GROUP_WORDS})\d*", word) for word in normalize_name(name).split())


def list_joined_forms(name: str) -> set[str]:
    """Return each rotation of the words of `name` without spaces, as in Canvas's file names."""
    words = normalize_name(name).split()
    return {"".join(words[index:] + words[:index]) for index in range(len(words))}


def sanitize_id(name: str) -> str:
    """Return `name` without characters that are special in a path, glob, URL or spreadsheet."""
    return "-".join(split_words(name, keep="._-"))[:MAX_ID_LENGTH].strip("._-")


def split_name(name: str) -> tuple[str, str]:
    """Return the first and the last name, from "First Last" or "Last, First"."""
    name = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", name).split())
    if "," in name:
        last, _, first = name.partition(",")
    else:
        first, _, last = name.rpartition(" ")
    return first.strip(), last.strip()


def format_full_name(name: str) -> str:
    """Return `name` in the order "First Last"."""
    return " ".join(split_name(name)).strip()
