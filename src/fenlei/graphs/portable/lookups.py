"""Tables from integers to integers. A key that is not in one gives 0."""

import numpy as np

from fenlei.arrays import Ints
from fenlei.graphs.portable.builder import Value


def by_index(wanted: Value, keys: Ints, values: Ints | None = None) -> Value:
    """For small keys. With no `values`, a key gives its number, counted from 1.

    The file holds only the keys; the runtime spreads them into a table when it loads the graph.
    """
    graph, beyond = wanted.graph, int(keys.max(initial=0)) + 1
    found = graph.count_to(len(keys)) + 1 if values is None else graph.integers(values)
    table = graph.op("Expand", 0, [beyond + 1]).op("ScatterElements", graph.integers(keys), found)
    return table[wanted.op("Min", beyond)]


def by_hash(wanted: Value, keys: Ints, values: Ints, bits: int) -> Value:
    """For distinct, evenly spread keys of this many bits, and values above 0.

    The keys lie in order, and a key is sought among the few that share its high bits.
    """
    graph, order, high_bits = wanted.graph, np.argsort(keys), len(keys).bit_length() + 1
    step = 1 << bits - high_bits
    counts = np.bincount(keys // step, minlength=1 << high_bits)
    reach = max(1, int(counts.max()))
    stored, found = (graph.integers(np.pad(one[order], (0, reach))) for one in (keys, values))
    near = graph.integers(counts).sums_before()[wanted // step].column() + np.arange(reach)
    return stored[near].equals(wanted.column()).where(found[near], 0).across("Max")
