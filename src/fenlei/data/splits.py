"""Holding out dev rows."""

from collections import defaultdict

import numpy as np

from fenlei.data.dataset import Dataset

DEV_SHARE = 0.1
MOST_DEV_ROWS = 10_000


def hold_out(data: Dataset, seed: int, share: float = DEV_SHARE) -> tuple[Dataset, Dataset]:
    """Train and held-out rows, stratified. Equal texts stay together, and every label trains."""
    copies: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(data.texts):
        copies[text.strip()].append(row)
    by_label: dict[str, list[list[int]]] = defaultdict(list)
    for rows in copies.values():
        if len({data.labels[row] for row in rows}) == 1:  # disputed texts stay in train
            by_label[data.labels[rows[0]]].append(rows)
    share = min(share, MOST_DEV_ROWS / len(data))
    rng = np.random.default_rng(seed)
    in_dev = np.zeros(len(data), bool)
    for label in sorted(by_label):
        groups = by_label[label]
        count = max(1, round(share * len(groups))) if len(groups) > 2 else 0
        for index in rng.choice(len(groups), count, replace=False):
            in_dev[groups[index]] = True
    return data.take(np.flatnonzero(~in_dev).tolist()), data.take(np.flatnonzero(in_dev).tolist())
