"""Names for the NumPy array types, and the array idioms that several packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
# Label numbers (rows,); or, with several labels per text, flags (rows, labels).
Targets = NDArray[Any]


def offsets_of(lengths: Ints) -> Ints:
    """Where each run starts when runs of these lengths lie end to end, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def positions_within(lengths: Ints) -> Ints:
    """0, 1, 2... within each run: lengths [2, 3] give [0, 1, 0, 1, 2]."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)


def sum_runs(values: NDArray[Any], offsets: Ints) -> NDArray[Any]:
    """The sum of `values[offsets[i]:offsets[i + 1]]` for each i; zero for an empty run."""
    filled = offsets[1:] > offsets[:-1]
    sums = np.zeros((len(filled), *values.shape[1:]), values.dtype)
    sums[filled] = np.add.reduceat(values[: offsets[-1]], offsets[:-1][filled], dtype=values.dtype)
    return sums


def softmax(logits: Floats) -> Floats:
    """Over the last axis. SciPy has one, but importing it slows every prediction's start."""
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
