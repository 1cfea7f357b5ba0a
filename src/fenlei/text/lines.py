"""One short text at a time, with the features that it would get in a chunk.

A call to NumPy costs as much as a thousand numbers do, so these make as few as they can. A *line*
is a normalised text between two spaces, as `Characters.joined` gives it.
"""

import struct
from codecs import utf_32_le_encode
from functools import cache, lru_cache
from itertools import compress
from typing import Any

import numpy as np

from fenlei.arrays import Floats, Ints
from fenlei.text.dictionary import COMMON, LONGEST_WORD, Dictionary
from fenlei.text.hashing import CHARACTER_SEED, LENGTH_SEED, MULTIPLIER, WORD_SEED, first_hashes
from fenlei.text.ngrams import ROW_BITS, NgramFeaturizer, damped, rounded
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.tokens import TokenFeaturizer
from fenlei.text.words import LETTER_RUN, SPACED_WORD, chinese_words_of

SHORT_CHARACTERS = 400  # beyond about this, a chunk is as quick

_LOW = 0xFFFFFFFF
_LANE, _TO_BUCKET = np.dtype("<i8"), np.array(ROW_BITS)
# By count, up to that of a text whose n-grams of every size all share one bucket.
_VALUES = np.append(np.float32(0), damped(np.arange(1, 64 * (SHORT_CHARACTERS + 2))))
_LINES_BEFORE_DICT = 10
_REMEMBERED = 16_384  # words


class LineNormalizer:
    def __init__(self, normalizer: Normalizer) -> None:
        self._table, self._known = normalizer._table.data, normalizer._known.data

    def line(self, text: str) -> str | None:
        """None if it holds no character that the model has met."""
        line = f" {text.translate(self._table)} "
        if "  " in line:
            line = " ".join(("", *filter(None, line.split(" ")), ""))
        for character in line:
            if self._known[ord(character)]:
                return line
        return None


class LineNgrams:
    def __init__(self, featurizer: NgramFeaturizer) -> None:
        spec, self._columns = featurizer.spec, featurizer.columns
        self._characters, self._words = (tuple(sorted({*s})) for s in (spec.characters, spec.words))
        self._length = spec.length

    def row(self, line: str) -> tuple[Ints, Floats]:
        """Columns and values, in the order that they have in a chunk."""
        size = len(line)
        found = _hashes(_code_lanes(line), size, size - 1, self._characters, CHARACTER_SEED)
        if self._words:
            words = list(map(_word_hash, SPACED_WORD.findall(line)))
            found += _hashes(_packed(words), len(words), len(words), self._words, WORD_SEED)
        if self._length:
            found += _length_hash(size - 1)
        buckets = np.frombuffer(found, _LANE) >> _TO_BUCKET
        buckets.sort()
        counts = np.bincount(buckets.searchsorted(buckets), None, len(buckets))
        return self._columns(buckets), _VALUES[counts]


class LineWords:
    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._lines = dictionary, 0
        self._entries: dict[int, int] = {}
        self._by_code = dictionary._by_code.astype(np.intp)

    def longest(self, line: str) -> Ints:
        """As `Dictionary.longest`, which reads the first few lines so that loading stays quick."""
        if not self._entries:
            self._lines += 1
            if self._lines <= _LINES_BEFORE_DICT:
                return self._dictionary.longest(Characters.of(line))[0]
            self._entries = self._dictionary.entries()
        pieces: list[Any] = LETTER_RUN.split(line)
        entry = self._entries.get
        pieces[::2] = map(_code_lanes, pieces[::2])
        pieces[1::2] = map(_word_lane, pieces[1::2])
        lanes = b"".join(pieces)
        units = np.frombuffer(lanes, _LANE)
        size, best = len(units) - 1, self._by_code.take(units[:-1], mode="clip")
        hashes = struct.unpack(f"<{size}Q", _hashes(lanes, size + 1, size, (2,), WORD_SEED))
        if len(pieces) > 1 or max(line) > "\uffff":
            for start in (units > COMMON).nonzero()[0].tolist():
                best[start] = entry((units.item(start) ^ WORD_SEED) * MULTIPLIER & _LOW, 0) >> 1
        for start in compress(range(size), values := list(map(entry, hashes))):
            key, value, end = hashes[start], values[start], start + 2
            while value:
                if value > 1:
                    best[start] = value >> 1
                if not value & 1 or end > size or end - start == LONGEST_WORD:
                    break
                key = ((key ^ key >> 15) + units.item(end)) * MULTIPLIER & _LOW
                value, end = entry(key), end + 1
        return best


class LineTokens:
    def __init__(self, featurizer: TokenFeaturizer) -> None:
        self._spec, self._width = featurizer.spec, 1 + featurizer.spec.spelling
        ids, width = featurizer.ids, self._width

        @lru_cache(_REMEMBERED)
        def slots(token: str) -> bytes:
            return _packed([ids.get(one, 0) for one in (token, *token, *[""] * width)[:width]])

        self._slots = slots

    def ids(self, line: str) -> Ints | None:
        """(1, tokens, slots); None if the text needs cutting, or the network hashed n-grams."""
        split = chinese_words_of if self._spec.unit == "chinese-words" else SPACED_WORD.findall
        tokens = line[1:-1] if self._spec.unit == "characters" else split(line)
        if self._spec.ngrams > 1 or len(tokens) > self._spec.max_length:
            return None
        return np.ndarray((1, len(tokens), self._width), _LANE, b"".join(map(self._slots, tokens)))


def _code_lanes(text: str) -> bytes:
    return utf_32_le_encode("\0".join(text) + "\0")[0]


def _packed(numbers: list[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}Q", *numbers)


def _hashes(units: bytes, count: int, starts: int, sizes: tuple[int, ...], seed: int) -> bytes:
    """`ngram_hashes` of these rising sizes, for the whole n-grams at the first `starts` units.

    Units and hashes take eight bytes each. Read as one long integer they are worked on all at
    once, as a product of 32-bit numbers cannot reach into the next one's bytes.
    """
    seeds, low = _repeated(seed, count)
    following = int.from_bytes(units, "little")
    hashes, size, found = (following ^ seeds) * MULTIPLIER & low, 1, b""
    for wanted in sizes:
        while size < wanted <= count:
            following, size, starts = following >> 64, size + 1, count - size
            hashes = (((hashes ^ (hashes >> 15 & low)) + following) & low) * MULTIPLIER & low
        if size == wanted:
            found += hashes.to_bytes(8 * count, "little")[: 8 * starts]
    return found


@cache
def _repeated(seed: int, count: int) -> tuple[int, int]:
    ones = int.from_bytes(_packed([1] * count), "little")
    return ones * seed, ones * _LOW


@cache
def _length_hash(length: int) -> bytes:
    return _packed(first_hashes(rounded(np.array([length])), LENGTH_SEED).tolist())


@lru_cache(_REMEMBERED)
def _word_lane(word: str) -> bytes:
    """As a unit of a `Dictionary`."""
    return _packed([_word_hash(word) | 1 << 31])


@lru_cache(_REMEMBERED)
def _word_hash(word: str) -> int:
    """As `word_hashes`."""
    total = 0
    for place, character in enumerate(word):
        mixed = (ord(character) + (place << 21)) * MULTIPLIER & _LOW
        mixed = (mixed ^ mixed >> 15) * MULTIPLIER & _LOW
        total += mixed ^ mixed >> 13
    return total & _LOW
