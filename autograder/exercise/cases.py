"""Generating the inputs that an answer is tested on."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from autograder.serialization import Array

PUBLIC_SEED = 0
BATCH_AXIS, TIME_AXIS = "N", "T"


class Sizes:
    """The dimensions of one case, as attributes: `sizes.N`, `sizes.H`."""

    def __init__(self, label: str, **sizes: int) -> None:
        self.label = label
        self.by_letter = sizes

    def __getattr__(self, letter: str) -> int:
        try:
            return self.__dict__["by_letter"][letter]
        except KeyError:
            raise AttributeError(letter) from None


class Case:
    """One test case: its sizes (or only a label), then the arguments in the answer's order."""

    def __init__(self, sizes: Sizes | str, /, **inputs: Any) -> None:
        self.sizes = Sizes(sizes) if isinstance(sizes, str) else sizes
        self.inputs = inputs


Cases = Iterator[Case]


class Draw:
    """An exercise's random generator `rng`, and the reference solutions `ref`."""

    def __init__(self, seed: int, exercise: str, ref: Any) -> None:
        self.rng = np.random.default_rng([seed, zlib.crc32(exercise.encode())])
        self.hidden = seed != PUBLIC_SEED
        self.ref = ref

    def normal(self, *shape: int, scale: float = 1.0) -> Array:
        """Sample an array from a normal distribution with mean 0 and standard deviation `scale`."""
        return scale * self.rng.standard_normal(shape)

    def sizes(self, letters: str) -> Iterator[Sizes]:
        """Yield distinct sizes, equal sizes, a batch of one and a single step.

        With equal sizes, a missing transpose gives recognizable values instead of an exception.
        """
        min_size = 3 if self.hidden else 2

        def draw_distinct_sizes() -> dict[str, int]:
            order = self.rng.permutation(max(len(letters), 3))
            sizes = {letter: min_size + int(n) for letter, n in zip(letters, order, strict=False)}
            if TIME_AXIS in sizes:  # with two steps, the previous step is also the first
                longest = max(sizes, key=lambda letter: sizes[letter])
                sizes[TIME_AXIS], sizes[longest] = sizes[longest], sizes[TIME_AXIS]
            return sizes

        yield Sizes("all sizes different", **draw_distinct_sizes())
        yield Sizes("all sizes equal", **dict.fromkeys(letters, min_size + 1))
        if BATCH_AXIS in letters:
            yield Sizes("a batch of one", **(draw_distinct_sizes() | {BATCH_AXIS: 1}))
        if TIME_AXIS in letters:
            yield Sizes("a single step", **(draw_distinct_sizes() | {TIME_AXIS: 1}))
