"""Holding rows out, so that nothing which belongs together lies on both sides."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from fenlei.arrays import Ints, offsets_of
from fenlei.data.dataset import Dataset, names_of

DEV_SHARE = 0.1
MOST_HELD_ROWS = 10_000


def hold_out(
    data: Dataset, keys: Sequence[Hashable], seed: int, share: float = DEV_SHARE
) -> tuple[Dataset, Dataset]:
    """Train and held-out rows: the newest if the data has times, or else a stratified draw.

    Rows with the same key, which marks duplicates, or in the same group stay on one side.
    """
    families = families_of(data, keys)
    share = min(share, MOST_HELD_ROWS / len(data))
    chosen = _newest(data, families, share) if data.times else _drawn(data, families, share, seed)
    held = np.isin(families, chosen)
    return data.take(np.flatnonzero(~held).tolist()), data.take(np.flatnonzero(held).tolist())


def families_of(data: Dataset, keys: Sequence[Hashable]) -> Ints:
    """A number for each row, shared by all rows that keys and groups link to it."""
    by_key = _numbered(keys)
    if not data.groups:
        return by_key
    from scipy.sparse import coo_array, csgraph

    by_group = len(data) + _numbered(group or row for row, group in enumerate(data.groups))
    links = coo_array((np.ones(len(data)), (by_key, by_group)), (2 * len(data), 2 * len(data)))
    return _numbered(csgraph.connected_components(links, directed=False)[1][by_key].tolist())


def _numbered(values: Iterable[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def _newest(data: Dataset, families: Ints, share: float) -> list[int]:
    """A family is as old as its oldest row, and equal times are not parted."""
    born = np.full(families.max() + 1, np.inf)
    np.minimum.at(born, families, data.times)
    cutoff = np.sort(born[families])[-max(1, round(share * len(data)))]
    return np.flatnonzero((born >= cutoff) & (born > born.min())).tolist()


def _drawn(data: Dataset, families: Ints, share: float, seed: int) -> list[int]:
    """Take families at random while their main label wants rows. Every label stays in train."""
    totals = data.label_counts()
    totals[""] = sum(not label for label in data.labels)  # rows with no label are a stratum too
    wanted = {name: max(share * total, total > 2) for name, total in totals.items()}
    most = sum(wanted.values()) * len(data) / totals.total()
    members, offsets = (
        np.argsort(families, kind="stable").tolist(),
        offsets_of(np.bincount(families)).tolist(),
    )
    held: Counter[str] = Counter()
    chosen: list[int] = []
    spare: list[tuple[int, int]] = []
    rows = 0
    for family in np.random.default_rng(seed).permutation(len(offsets) - 1).tolist():
        own = members[offsets[family] : offsets[family + 1]]
        counts = Counter(name for row in own for name in names_of(data.labels[row]) or [""])
        if any(held[name] + count == totals[name] for name, count in counts.items()):
            continue
        main = max(counts, key=lambda name: (counts[name], -totals[name]))
        if held[main] + counts[main] / 2 <= wanted[main] and rows + len(own) / 2 <= 1.1 * most:
            held.update(counts)
            chosen.append(family)
            if (rows := rows + len(own)) >= most and len(data) > MOST_HELD_ROWS:
                break
        elif data.groups:
            spare.append((len(own), family))
    return chosen or [family for _, family in sorted(spare)[:1]]  # groups may all be too large
