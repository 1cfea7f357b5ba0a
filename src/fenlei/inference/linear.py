"""The linear scorers: one weight for each label and n-gram, and for each word of a lexicon."""

from math import sqrt
from typing import Any

import numpy as np
import safetensors.numpy

from fenlei.arrays import Bools, Floats, Ints, offsets_of
from fenlei.bundle.manifest import LEXICON, LINEAR, LexicalSpec, LinearSpec
from fenlei.bundle.storage import Bundle
from fenlei.inference.scorer import CharacterScorer
from fenlei.lexicon import Lexicon
from fenlei.text.dictionary import COHESION, Dictionary, WordFeaturizer, norms_of
from fenlei.text.lines import SHORT_CHARACTERS, LineNgrams, LineWords
from fenlei.text.ngrams import NgramFeaturizer
from fenlei.text.normalize import SPACE, Characters

_ONES = np.ones(SHORT_CHARACTERS + 1, np.float32)
_FOLDED_AHEAD = 512
_MISSES_ALONE = 10  # before any word is folded ahead, so that loading stays quick
_MOST_FOLDED_AHEAD = 20_000_000  # numbers in all


class LinearScorer(CharacterScorer):
    is_exact = _reads_lines = True

    def __init__(self, bundle: Bundle, spec: LinearSpec | LexicalSpec, threads: int | None) -> None:
        super().__init__(bundle)
        self._arrays = arrays = safetensors.numpy.load(bundle.files[LINEAR])
        self._featurizer = NgramFeaturizer(spec.text, arrays["buckets"])
        self._line_ngrams = LineNgrams(self._featurizer)
        self._weights = arrays["weights"].astype(np.float32)
        self._bias = arrays["bias"]

    def _logits(self, chunk: Characters) -> Floats:
        counts, norms = self._featurizer(chunk)
        return counts @ self._weights / norms[:, None] + self._bias

    def _line_logits(self, line: str, roughly: bool) -> Floats:
        columns, values = self._line_ngrams.row(line)
        weights = self._weights.take(columns, 0)
        if roughly:
            return values.dot(weights) / sqrt(values.dot(values) or 1) + self._bias
        # The same sums as a chunk's, in the same order.
        squares = np.float32(values.dot(values.astype(np.float64)) or 1)
        return np.add.reduce(weights * values[:, None]) / np.sqrt(squares) + self._bias

    def contributions(self, text: Characters, direction: Floats) -> Floats:
        counts, norms = self._featurizer(text)
        columns, starts, ends = self._featurizer.occurrences(text)
        values = np.bincount(counts.col, counts.data)[columns] / np.bincount(columns)[columns]
        return _spread(text, starts, ends, self._weights[columns] @ direction * values / norms[0])

    def has_met(self, words: list[str]) -> Bools:
        """Whether every n-gram that lies inside the word has a column."""
        text = self.normalizer([" ".join(words)])
        columns, starts, ends = self._featurizer.occurrences(text)
        spaces = offsets_of(text.codes == SPACE)  # before each code, so its word's number from 1
        is_new = (columns == 0) & (spaces[starts] == spaces[ends.clip(max=len(text.codes))])
        return ~np.isin(np.arange(1, len(words) + 1), spaces[starts[is_new]])


class LexicalScorer(LinearScorer):
    """A linear head over a sum of vectors is a sum of one weight for each word and label.

    A word's weights are worked out when it is first met, so that loading stays quick.
    """

    def __init__(self, bundle: Bundle, spec: LexicalSpec, threads: int | None) -> None:
        super().__init__(bundle, spec, threads)
        self._lexicon = Lexicon.from_bytes(bundle.files[LEXICON])
        self._words = WordFeaturizer(Dictionary(self._lexicon.words), self._arrays["word_weights"])
        self._head = self._arrays["head"].astype(np.float64)  # so that batches round alike
        # Row n is a sum over word n, counted from 1, and the words with which it starts: of their
        # weighted logits, then of their weights and of the squares, which give a text's norm.
        self._folded = np.zeros((1 + len(self._lexicon), self._label_count + 2), np.float32)
        self._is_folded = np.arange(len(self._folded)) == 0
        self._folded_below, self._misses = 1, 0
        self._line_words = LineWords(self._words.dictionary)

    def _logits(self, chunk: Characters) -> Floats:
        from scipy.sparse import csr_array

        words, places = self._words.dictionary.longest(chunk)
        self._meet(words)
        offsets = places.searchsorted(chunk.offsets).astype(np.int32)
        found = (np.ones(len(words), np.float32), words, offsets)
        sums = csr_array(found, (len(chunk), len(self._folded))) @ self._folded
        return super()._logits(chunk) + sums[:, :-2] / norms_of(*sums[:, -2:].T)[:, None]

    def _line_logits(self, line: str, roughly: bool) -> Floats:
        self._meet(words := self._line_words.longest(line))
        terms = self._folded.take(words, 0)
        if roughly:
            sums = _ONES[: len(words)].dot(terms)
            norm: Any = sqrt(sums.item(-1) + COHESION * sums.item(-2) ** 2 or 1)
        else:
            sums = np.add.reduce(terms)
            norm = norms_of(sums[-2:-1], sums[-1:])
        return super()._line_logits(line, roughly) + sums[:-2] / norm

    def contributions(self, text: Characters, direction: Floats) -> Floats:
        numbers, starts, ends = self._words.dictionary.find(text)
        found = self._terms(numbers)
        shares = found[:, :-2] @ direction / norms_of(*found[:, -2:].sum(axis=0))
        return super().contributions(text, direction) + _spread(text, starts, ends, shares)

    def embed(self, texts: list[str]) -> Floats:
        return self._words.vectors(self.normalizer.chunks(texts or [""]), self._lexicon.vectors)[
            : len(texts)
        ]

    def _terms(self, numbers: Ints) -> Floats:
        weights = self._words.weights[numbers, None]
        return np.hstack(
            [self._lexicon.projected(numbers, self._head) * weights, weights, weights**2]
        )

    def _meet(self, words: Ints) -> None:
        """Fold these words. If any is new, fold the next commonest too, so that soon none is."""
        start, count = self._folded_below, len(self._folded)
        if start < count and not self._is_folded.take(words).all():
            self._misses += 1
            is_worth = self._misses > _MISSES_ALONE and self._folded.size <= _MOST_FOLDED_AHEAD
            stop = min(count, start + _FOLDED_AHEAD * is_worth)
            self._fold(np.append(words, np.arange(start, stop)))
            self._folded_below = stop

    def _fold(self, words: Ints) -> None:
        """Fill in these rows of `_folded`. Two threads would fill them in alike."""
        if not (is_folded := self._is_folded.take(words)).all():
            new = np.sort(words[~is_folded])
            new = new[np.diff(new, prepend=0) > 0]  # `np.unique` is several times slower
            self._fold(prefixes := self._words.dictionary.prefixes[new])
            self._folded[new] = self._terms(new - 1) + self._folded[prefixes]
            self._is_folded[new] = True


def _spread(text: Characters, starts: Ints, ends: Ints, shares: Floats) -> Floats:
    """Each span's share, divided evenly among its codes that are not spaces."""
    solid = text.codes != SPACE
    before = offsets_of(solid)
    shares = shares / np.maximum(1, before[ends] - before[starts])
    steps = np.bincount(starts, shares, len(before)) - np.bincount(ends, shares, len(before))
    return np.cumsum(steps)[:-1] * solid
