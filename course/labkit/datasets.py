"""Loaders for the bundled data files. data/README.md gives the credits and licences."""

import csv
import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

DATA = Path(__file__).parent / "data"


def weather() -> tuple[NDArray[np.datetime64], dict[str, NDArray[np.float64]]]:
    """Load JFK airport's hourly weather for 2013: UTC timestamps, and the columns by name.

    A missing value is NaN. An hour with no record has no row, so consecutive rows can be more than
    an hour apart.
    """
    with (DATA / "jfk-weather-2013.csv").open(encoding="utf-8", newline="") as file:
        (_, *timestamps), *columns = zip(*csv.reader(file), strict=True)
    hours = np.array([timestamp[:13] for timestamp in timestamps], dtype="datetime64[h]")
    return hours, {name: np.array([float(v or "nan") for v in values]) for name, *values in columns}


def novel() -> str:
    """Load Jane Austen's Pride and Prejudice as one ASCII string."""
    return (DATA / "pride-and-prejudice.txt").read_text(encoding="ascii")


def pronunciations() -> list[tuple[str, list[str]]]:
    """Load (word, phonemes) pairs from CMUdict. A vowel ends in its stress marker: 0, 1 or 2."""
    lines = gzip.decompress((DATA / "cmudict.tsv.gz").read_bytes()).decode().splitlines()
    return [(word, phonemes.split()) for word, phonemes in (line.split("\t") for line in lines)]
