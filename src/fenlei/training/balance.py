"""Class weights, for data in which some labels are far rarer than others."""

import numpy as np

from fenlei.arrays import Floats, Targets

_POWERS = {"none": 0.0, "sqrt": 0.5, "balanced": 1.0}


def _label_weights(targets: Targets, kind: str) -> Floats:
    counts = np.bincount(targets) if targets.ndim == 1 else targets.sum(axis=0)
    return (counts.max() / np.maximum(counts, 1)) ** _POWERS[kind]


def row_weights(targets: Targets, kind: str) -> Floats:
    """With a mean of 1. A row with several labels counts as its rarest."""
    by_label = _label_weights(targets, kind)
    weights = (
        by_label[targets] if targets.ndim == 1 else np.maximum(1, (targets * by_label).max(axis=1))
    )
    return (weights / weights.mean()).astype(np.float32)
