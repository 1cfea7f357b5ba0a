"""Texts as sparse rows of hashed n-gram counts."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self

import numpy as np

from fenlei.arrays import Floats, Ints, offsets_of
from fenlei.config import Settings
from fenlei.text.hashing import CHARACTER_SEED, LENGTH_SEED, WORD_SEED, ngram_hashes, word_hashes
from fenlei.text.normalize import CHUNK_TEXTS, Characters
from fenlei.text.words import spaced_words

if TYPE_CHECKING:
    from scipy.sparse import coo_array

# A bucket and a row number share one 32-bit key, so that a single sort counts a whole chunk.
_ROW_BITS = 10
_ROW_MASK = np.uint32((1 << _ROW_BITS) - 1)
BUCKETS = 1 << (32 - _ROW_BITS)
assert CHUNK_TEXTS <= 1 << _ROW_BITS
# With this much data, n-grams met in a single text double the model and add no accuracy.
_AMPLE_COUNTS = 2_000_000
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
        # A bucket's column is its rank among the kept ones. A bitmap with running counts gives
        # that from 1 MB, which stays in the processor's cache where a plain table would not.
        kept = np.zeros(BUCKETS, bool)
        kept[buckets] = True
        self._bitmap = np.packbits(kept, bitorder="little").view("<u4")
        self._ranks = offsets_of(np.bitwise_count(self._bitmap)).astype(np.int32)

    @classmethod
    def fit(cls, spec: NgramSpec, chunks: Iterable[Characters], most: int) -> Self:
        """Keep the `most` commonest buckets."""
        frequency = np.zeros(BUCKETS, np.int32)
        for chunk in chunks:
            np.add.at(frequency, _count(spec, chunk)[0], np.int32(1))
        met = np.flatnonzero(frequency > (1 if frequency.sum() > _AMPLE_COUNTS else 0))
        commonest = met[np.argsort(-frequency[met], kind="stable")[:most]]
        return cls(spec, np.sort(commonest).astype(np.uint32))

    def __call__(self, chunk: Characters) -> tuple["coo_array", Floats]:
        """(texts, columns) of 1 + log count, and each row's norm, for one of `Normalizer.chunks`.

        A text's features are its row over its norm; dividing after a product is cheaper.
        """
        from scipy.sparse import coo_array  # a network's prediction starts sooner without it

        buckets, rows, counts = _count(self.spec, chunk)
        values = np.log(counts, out=counts)
        values += 1
        squares = np.bincount(rows, np.square(values, dtype=np.float64), len(chunk))
        places = (rows, self._columns(buckets))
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
                keys = np.concatenate(list(_keys(only, text)))
                count = len(keys)
                found.append(
                    (self._columns(keys >> _ROW_BITS), firsts[:count], lasts[size - 1 :][:count])
                )
        columns, starts, ends = map(np.concatenate, zip(*found, strict=True))
        return columns, starts, ends

    def _columns(self, buckets: Ints) -> Ints:
        word = (buckets >> 5).astype(np.intp)
        bits = self._bitmap.take(word)
        bits <<= ~buckets & 31  # the bucket's own bit is now the sign, with earlier ones below it
        columns = self._ranks.take(word)
        columns += np.bitwise_count(bits)
        columns &= bits.view(np.int32) >> 31
        return columns


def _count(spec: NgramSpec, chunk: Characters) -> tuple[Ints, Ints, Floats]:
    """Bucket, row and count of each n-gram in each text.

    In order of bucket, so that a weight is fetched from memory once for all the rows that use it.
    """
    keys = np.concatenate(list(_keys(spec, chunk)))
    keys.sort()
    is_first = np.ones(len(keys) + 1, bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:-1])
    firsts = np.flatnonzero(is_first)
    distinct = keys.take(firsts[:-1])
    rows = (distinct & _ROW_MASK).view(np.int32)
    distinct >>= _ROW_BITS
    return distinct, rows, np.diff(firsts).astype(np.float32)


def _keys(spec: NgramSpec, chunk: Characters) -> Iterator[Ints]:
    # A character n-gram may end on the space that follows its text.
    yield from _unit_keys(chunk.codes, chunk.offsets, spec.characters, CHARACTER_SEED, overhang=1)
    if spec.words:
        starts, ends = spaced_words(chunk)
        words = word_hashes(chunk.codes, starts, ends)
        offsets = starts.searchsorted(chunk.offsets)
        yield from _unit_keys(words, offsets, spec.words, WORD_SEED, overhang=0)
    if spec.length:
        lengths = np.diff(chunk.offsets)
        dropped = np.maximum(0, np.frexp(lengths)[1] - _LENGTH_BITS)
        rounded = (lengths >> dropped << dropped).astype(np.uint32)
        yield from _unit_keys(rounded, np.arange(len(chunk) + 1), (1,), LENGTH_SEED, overhang=0)


def _unit_keys(
    units: Ints, offsets: Ints, sizes: tuple[int, ...], seed: int, overhang: int
) -> Iterator[Ints]:
    lengths = np.diff(offsets)
    rows = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    for size, hashes in enumerate(ngram_hashes(units, max(sizes, default=1), seed), start=1):
        if size not in sizes:
            continue
        keys = hashes[: len(rows)] & ~_ROW_MASK
        keys |= rows
        inside = np.ones(len(keys), bool)
        for back in range(1, size - overhang):
            inside[offsets[1:][lengths >= back] - back] = False
        yield keys if size - overhang <= 1 else keys[inside]
