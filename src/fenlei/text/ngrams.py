"""Texts as sparse rows of hashed n-gram counts."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self

import numpy as np

from fenlei.arrays import Floats, Ints, sum_runs
from fenlei.config import Settings
from fenlei.text.hashing import CHARACTER_SEED, WORD_SEED, ngram_hashes, word_hashes
from fenlei.text.normalize import PIECE_TEXTS, Characters
from fenlei.text.words import spaced_words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A row number and a bucket share one 32-bit key, so that a single sort counts a whole piece.
BUCKET_BITS = 22
BUCKETS = 1 << BUCKET_BITS
assert PIECE_TEXTS <= 1 << (32 - BUCKET_BITS)
# With this much data, n-grams met in a single text double the model and add no accuracy.
_AMPLE_COUNTS = 2_000_000


class NgramSpec(Settings):
    """The sizes of the n-grams that a saved model counts."""

    characters: tuple[int, ...]
    words: tuple[int, ...]


class NgramFeaturizer:
    """Keeps a column for each bucket met in training. Column 0 takes all the rest."""

    def __init__(self, spec: NgramSpec, buckets: Ints) -> None:
        self.spec, self.buckets = spec, buckets
        self._columns = np.zeros(BUCKETS, np.int32)
        self._columns[buckets] = np.arange(1, len(buckets) + 1, dtype=np.int32)

    @classmethod
    def fit(cls, spec: NgramSpec, pieces: Iterable[Characters], most: int) -> Self:
        """Keep the `most` commonest buckets, commonest first, which keeps hot weights together."""
        frequency = np.zeros(BUCKETS, np.int32)
        for piece in pieces:
            np.add.at(frequency, _count(spec, piece)[0], np.int32(1))
        met = np.flatnonzero(frequency > (1 if frequency.sum() > _AMPLE_COUNTS else 0))
        return cls(spec, met[np.argsort(-frequency[met], kind="stable")[:most]].astype(np.uint32))

    def __call__(self, piece: Characters) -> "csr_array":
        """(texts, columns) for one of `Normalizer.pieces`: 1 + log count, scaled to unit length."""
        from scipy.sparse import csr_array  # a network's prediction starts sooner without it

        buckets, counts, offsets = _count(self.spec, piece)
        values = np.log(counts, out=counts)
        values += 1
        norms = np.sqrt(sum_runs(values * values, offsets))
        values *= np.repeat(1 / np.maximum(norms, 1), np.diff(offsets))
        shape = (len(piece), 1 + len(self.buckets))
        return csr_array((values, self._columns.take(buckets), offsets), shape)


def _count(spec: NgramSpec, piece: Characters) -> tuple[Ints, Floats, Ints]:
    """Each text's distinct buckets, how often each occurs, and where each text's run starts."""
    row_keys = np.arange(len(piece), dtype=np.uint32) << BUCKET_BITS
    keys = np.concatenate(list(_keys(spec, piece, row_keys)))
    keys.sort()
    is_first = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:-1])
    firsts = np.flatnonzero(is_first)
    distinct = keys.take(firsts[:-1])
    offsets = np.append(distinct.searchsorted(row_keys), len(distinct)).astype(np.int32)
    distinct &= BUCKETS - 1
    return distinct, np.diff(firsts).astype(np.float32), offsets


def _keys(spec: NgramSpec, piece: Characters, row_keys: Ints) -> Iterator[Ints]:
    # A character n-gram may end on the space that follows its text.
    yield from _unit_keys(piece.codes, piece.offsets, row_keys, spec.characters, CHARACTER_SEED, 1)
    if spec.words:
        starts, ends = spaced_words(piece)
        words = word_hashes(piece.codes, starts, ends)
        offsets = starts.searchsorted(piece.offsets)
        yield from _unit_keys(words, offsets, row_keys, spec.words, WORD_SEED, 0)


def _unit_keys(
    units: Ints, offsets: Ints, row_keys: Ints, sizes: tuple[int, ...], seed: int, overhang: int
) -> Iterator[Ints]:
    lengths = np.diff(offsets)
    rows = np.repeat(row_keys, lengths)
    for size, hashes in enumerate(ngram_hashes(units, max(sizes, default=1), seed), start=1):
        if size not in sizes:
            continue
        keys = hashes[: len(rows)] >> (32 - BUCKET_BITS)
        keys |= rows
        inside = np.ones(len(keys), bool)
        for back in range(1, size - overhang):
            inside[offsets[1:][lengths >= back] - back] = False
        yield keys if size - overhang <= 1 else keys[inside]
