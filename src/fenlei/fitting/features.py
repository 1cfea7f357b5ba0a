"""What a linear model reads of a text: its n-grams, and perhaps its words' vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from fenlei.arrays import Floats, Ints, Targets
from fenlei.lexicon import Lexicon
from fenlei.text.dictionary import Dictionary, WordFeaturizer
from fenlei.text.ngrams import NgramFeaturizer, NgramSpec
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.words import is_spaced
from fenlei.training.linear.parts import Rows
from fenlei.zoo.settings import Ngrams


@dataclass(frozen=True)
class Features:
    normalizer: Normalizer
    ngrams: NgramFeaturizer
    words: WordFeaturizer | None = None
    lexicon: Lexicon | None = None

    @classmethod
    def fit(cls, texts: list[str], pool: Sequence[str], settings: Ngrams, label_count: int) -> Self:
        """The pool only adds n-grams, so one that is foreign costs the labelled `texts` nothing."""
        normalizer = Normalizer.fit([*texts, *pool])
        spec = _spec(settings, is_spaced(normalizer.chunks(texts or pool)))
        most = max(1, settings.max_weights // label_count)
        ngrams = NgramFeaturizer.fit(spec, normalizer.chunks(texts), most)
        if pool:
            more = NgramFeaturizer.fit(spec, normalizer.chunks(pool), most - len(ngrams.buckets))
            ngrams = NgramFeaturizer(spec, np.union1d(ngrams.buckets, more.buckets))
        return cls(normalizer, ngrams)

    def with_words(self, texts: list[str], lexicon: Lexicon) -> Self:
        words = WordFeaturizer.fit(Dictionary(lexicon.words), self.normalizer.chunks(texts))
        return type(self)(self.normalizer, self.ngrams, words, lexicon)

    def of(self, texts: list[str], targets: Targets) -> Rows:
        chunks = list(self.normalizer.chunks(texts or [""]))
        vectors: Floats = np.zeros((max(1, len(texts)), 0), np.float32)
        if self.words and self.lexicon:
            vectors = self.words.vectors(chunks, self.lexicon.vectors)
        ngrams = vstack([_rows(self.ngrams, chunk) for chunk in chunks], "csr")
        return Rows(ngrams, vectors, targets) if texts else Rows(ngrams[:0], vectors[:0], targets)


def _rows(featurizer: NgramFeaturizer, chunk: Characters) -> csr_array:
    counts, norms = featurizer(chunk)
    counts.has_canonical_format = True  # spares a sort; column 0 alone repeats, and is dropped
    counts.data *= (counts.col > 0) / norms[counts.row]
    rows = counts.tocsr()
    rows.eliminate_zeros()
    return rows


def _spec(settings: Ngrams, spaced: bool) -> NgramSpec:
    characters, words = ((4,), (1, 2)) if spaced else ((1, 2), ())
    return NgramSpec(
        characters=characters if settings.char_ngrams == "auto" else settings.char_ngrams,
        words=words if settings.word_ngrams == "auto" else settings.word_ngrams,
        length=settings.length,
    )


def ngram_counts(*parts: Rows) -> Ints:
    """How many of these texts hold each n-gram, as a model stores it for later updates."""
    counts = sum(np.bincount(one.ngrams.indices, minlength=one.ngrams.shape[1]) for one in parts)
    return np.minimum(counts, 0xFFFF).astype(np.uint16)
