"""The order and size of training batches."""

import numpy as np

from fenlei.arrays import Ints

# Batches are sorted by length within pools of this many: little padding, yet fresh company.
_POOL_BATCHES = 50


def shuffled_batches(lengths: Ints, batch_size: int, rng: np.random.Generator) -> list[Ints]:
    """Every row once, in `ceil(rows / batch_size)` batches of similar length, in random order."""
    order = rng.permutation(len(lengths))
    pools = np.arange(len(order)) // (batch_size * _POOL_BATCHES)
    order = order[np.lexsort((lengths[order], pools))]
    batches = [order[start : start + batch_size] for start in range(0, len(order), batch_size)]
    return [batches[index] for index in rng.permutation(len(batches))]


def padded_width(longest: int) -> int:
    """Long batches are padded to round lengths, as torch keeps a compiled kernel for each shape."""
    multiple = 1 << max(0, longest.bit_length() - 5)
    return -(-longest // multiple) * multiple
