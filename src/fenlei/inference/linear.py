"""The linear scorer: one weight for each n-gram and label."""

import numpy as np
import safetensors.numpy

from fenlei.arrays import Floats, offsets_of
from fenlei.bundle.manifest import LINEAR, LinearSpec
from fenlei.bundle.storage import Bundle
from fenlei.inference.scorer import CharacterScorer
from fenlei.text.ngrams import NgramFeaturizer
from fenlei.text.normalize import SPACE, Characters


class LinearScorer(CharacterScorer):
    is_exact = True

    def __init__(self, bundle: Bundle, spec: LinearSpec, threads: int | None) -> None:
        super().__init__(bundle)
        arrays = safetensors.numpy.load(bundle.files[LINEAR])
        self._featurizer = NgramFeaturizer(spec.text, arrays["buckets"])
        self._weights = arrays["weights"].astype(np.float32)
        self._bias = arrays["bias"]

    def _logits(self, chunk: Characters) -> Floats:
        counts, norms = self._featurizer(chunk)
        return counts @ self._weights / norms[:, None] + self._bias

    def contributions(self, text: Characters, direction: Floats) -> Floats:
        """An n-gram's weight is shared evenly among its characters."""
        counts, norms = self._featurizer(text)
        columns, starts, ends = self._featurizer.occurrences(text)
        values = np.bincount(counts.col, counts.data)[columns] / np.bincount(columns)[columns]
        solid = text.codes != SPACE
        before = offsets_of(solid)
        shares = self._weights[columns] @ direction * values / norms[0]
        shares /= np.maximum(1, before[ends] - before[starts])
        steps = np.bincount(starts, shares, len(before)) - np.bincount(ends, shares, len(before))
        return np.cumsum(steps)[:-1] * solid
