"""Texts as sparse rows of hashed n-gram counts."""

from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from operator import add
from typing import TYPE_CHECKING, Self

import numpy as np

from fenlei.arrays import Floats, Ints
from fenlei.config import Settings
from fenlei.text.hashing import (
    CHARACTER_SEED,
    LENGTH_SEED,
    WORD_SEED,
    first_hashes,
    ngram_hashes,
    word_hashes,
)
from fenlei.text.normalize import CHUNK_TEXTS, Characters
from fenlei.text.words import spaced_words

if TYPE_CHECKING:
    from scipy.sparse import coo_array

# A bucket and a row number share one 32-bit key, so that a single sort counts a whole chunk.
ROW_BITS = 10
_ROW_MASK = np.uint32((1 << ROW_BITS) - 1)
_ROWS = np.arange(1 << ROW_BITS, dtype=np.uint32)
BUCKETS = 1 << (32 - ROW_BITS)
assert CHUNK_TEXTS <= 1 << ROW_BITS
# With this much data, n-grams met in a single text double the model and add no accuracy.
_AMPLE_COUNTS = 2_000_000
_SEARCHED = 1000
_LENGTH_BITS = 5  # a headline's length is exact; an article's is rounded to about 5%


class NgramSpec(Settings):
    """The sizes of the n-grams that a saved model counts, and whether length counts as one."""

    characters: tuple[int, ...]
    words: tuple[int, ...]
    length: bool = False


class NgramFeaturizer:
    """Keeps a column for each bucket met in training. Column 0 takes all the rest."""

    def __init__(self, spec: NgramSpec, buckets: Ints) -> None:
        self.spec, self.buckets = spec, buckets
        self._looked_up = 0

    @classmethod
    def fit(cls, spec: NgramSpec, chunks: Iterable[Characters], most: int) -> Self:
        """Keep the `most` commonest buckets."""
        frequency = np.zeros(BUCKETS, np.int32)
        for chunk in chunks:
            buckets, _, repeats, _ = _sorted(spec, chunk)
            np.add.at(frequency, np.delete(buckets, repeats), np.int32(1))
        met = np.flatnonzero(frequency > (1 if frequency.sum() > _AMPLE_COUNTS else 0))
        commonest = met[np.argsort(-frequency[met], kind="stable")[:most]]
        return cls(spec, np.sort(commonest).astype(np.uint32))

    def __call__(self, chunk: Characters) -> tuple["coo_array", Floats]:
        """(texts, columns) of 1 + log count, and each row's norm, for one of `Normalizer.chunks`.

        A text's features are its row over its norm; dividing after a product is cheaper. An n-gram
        has an entry for each time that it occurs, and all but the first are 0.
        """
        from scipy.sparse import coo_array  # a short text's prediction starts sooner without it

        buckets, rows, repeats, totals = _sorted(self.spec, chunk)
        values = np.ones(len(rows), np.float32)
        values[repeats] = 0
        runs = np.flatnonzero(values.take(repeats - 1))
        firsts, counts = repeats.take(runs) - 1, np.append(runs[1:], len(repeats)) - runs + 1
        values[firsts] = raised = damped(counts)
        surplus = np.square(raised, dtype=np.float64) - counts
        squares = totals + np.bincount(rows.take(firsts), surplus, len(chunk))
        places = (rows, self.columns(buckets))
        matrix = coo_array((values, places), (len(chunk), 1 + len(self.buckets)))
        return matrix, np.sqrt(np.maximum(squares, 1), dtype=np.float32)

    def occurrences(self, text: Characters) -> tuple[Ints, Ints, Ints]:
        """Column, start and end of each n-gram in one text."""
        places = np.arange(len(text.codes))
        starts, ends = spaced_words(text)
        found = []
        for field, firsts, lasts in (("characters", places, places + 1), ("words", starts, ends)):
            for size in set(getattr(self.spec, field)):
                only = NgramSpec(**{"characters": (), "words": (), field: (size,)})
                ((keys, _),) = _keys(only, text)
                count = len(keys)
                found.append(
                    (self.columns(keys >> ROW_BITS), firsts[:count], lasts[size - 1 :][:count])
                )
        columns, starts, ends = map(np.concatenate, zip(*found, strict=True))
        return columns, starts, ends

    def columns(self, buckets: Ints) -> Ints:
        """The first few are searched for, so that loading need not wait for the table."""
        if self._looked_up >= _SEARCHED or len(buckets) >= _SEARCHED:
            return self._table.take(buckets)
        self._looked_up += len(buckets)
        wanted = buckets.astype(self.buckets.dtype)
        before, after = (self.buckets.searchsorted(wanted, side) for side in ("left", "right"))
        return (after * (after > before)).astype(np.int32)

    @cached_property
    def _table(self) -> Ints:
        table = np.zeros(BUCKETS, np.int32)
        table[self.buckets] = np.arange(1, len(self.buckets) + 1, dtype=np.int32)
        return table


def damped(counts: Ints) -> Floats:
    return np.log(counts, dtype=np.float32) + 1


def rounded(lengths: Ints) -> Ints:
    dropped = np.maximum(0, np.frexp(lengths)[1] - _LENGTH_BITS)
    return (lengths >> dropped << dropped).astype(np.uint32)


def _sorted(spec: NgramSpec, chunk: Characters) -> tuple[Ints, Ints, Ints, Ints]:
    """Each n-gram's bucket and row; the places of those that are repeats; and each row's total.

    In order of bucket, so that a weight is fetched from memory once for all the rows that use it.
    """
    parts, totals = zip(*_keys(spec, chunk), strict=True)
    keys = np.concatenate(parts)
    keys.sort()
    repeats, rows = np.flatnonzero(keys[1:] == keys[:-1]) + 1, (keys & _ROW_MASK).view(np.int32)
    keys >>= ROW_BITS
    return keys, rows, repeats, reduce(add, totals)


def _keys(spec: NgramSpec, chunk: Characters) -> Iterator[tuple[Ints, Ints | int]]:
    """For each kind of n-gram, its keys, and how many of them each text has."""
    lengths = chunk.offsets[1:] - chunk.offsets[:-1]
    # A character n-gram may end on the space that follows its text.
    yield from _unit_keys(chunk.codes, lengths, spec.characters, CHARACTER_SEED, overhang=1)
    if spec.words:
        starts, ends = spaced_words(chunk)
        words = word_hashes(chunk.codes, starts, ends)
        counts = np.diff(starts.searchsorted(chunk.offsets))
        yield from _unit_keys(words, counts, spec.words, WORD_SEED, overhang=0)
    if spec.length:
        yield first_hashes(rounded(lengths), LENGTH_SEED) & ~_ROW_MASK | _ROWS[: len(chunk)], 1


def _unit_keys(
    units: Ints, lengths: Ints, sizes: tuple[int, ...], seed: int, overhang: int
) -> Iterator[tuple[Ints, Ints]]:
    rows = _ROWS[: len(lengths)].repeat(lengths)
    for size, hashes in enumerate(ngram_hashes(units, max(sizes, default=1), seed), start=1):
        if size not in sizes:
            continue
        keys = hashes[: len(rows)] & ~_ROW_MASK
        keys |= rows
        if (lost := size - overhang - 1) <= 0:
            yield keys, lengths
            continue
        inside, ends = np.ones(len(keys), bool), np.cumsum(lengths)
        for back in range(1, lost + 1):
            inside[ends[lengths >= back] - back] = False
        yield keys[inside], np.maximum(0, lengths - lost)
