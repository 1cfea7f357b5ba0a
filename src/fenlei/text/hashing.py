"""32-bit hashes of n-grams and words. Saved models depend on every constant here."""

from collections.abc import Iterator

import numpy as np

from fenlei.arrays import Ints, offsets_of, positions_within

CHARACTER_SEED = 0x3C6EF372
WORD_SEED = 0x7F4A7C15
LENGTH_SEED = 0x51ED270B
MULTIPLIER = 0x9E3779B1
_MULTIPLIER = np.uint32(MULTIPLIER)


def ngram_hashes(units: Ints, longest: int, seed: int) -> Iterator[Ints]:
    """For n = 1 to `longest`, the hash of the n-gram that starts at each unit.

    The high bits are the well-mixed ones. N-grams that would run past the end hold junk.
    """
    hashes = first_hashes(units, seed)
    yield hashes
    for size in range(2, longest + 1):
        hashes = extended(hashes, units[size - 1 :])
        yield hashes


def first_hashes(units: Ints, seed: int) -> Ints:
    return (units ^ np.uint32(seed)) * _MULTIPLIER


def extended(hashes: Ints, following: Ints) -> Ints:
    """The hashes of n-grams that are longer by the unit which follows each."""
    hashes = hashes ^ (hashes >> 15)
    hashes[: len(following)] += following
    hashes *= _MULTIPLIER
    return hashes


def word_hashes(codes: Ints, starts: Ints, ends: Ints) -> Ints:
    """One hash per span: the sum of its characters, each mixed with its place in the span."""
    lengths = ends - starts
    places = positions_within(lengths)
    mixed = codes[np.repeat(starts, lengths) + places] + (places.astype(np.uint32) << 21)
    for shift in (15, 13):
        mixed *= _MULTIPLIER
        mixed ^= mixed >> shift
    return np.add.reduceat(mixed, offsets_of(lengths)[:-1], dtype=np.uint32)
