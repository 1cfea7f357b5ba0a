"""Intervals: for one score, and for the difference between two models over rows and seeds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fenlei.arrays import Floats, Ints
from fenlei.task import Outcomes

LEVEL = 0.95
_Z = 1.959964

Verdict = Literal["better", "worse", "within noise"]


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    @property
    def verdict(self) -> Verdict:
        """Of a difference."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"

    def points(self) -> str:
        """A difference, as people read it."""
        return f"{self.value * 100:+.2f} ({self.low * 100:+.2f} to {self.high * 100:+.2f})"


def wilson_bounds(right: Ints | int, rows: Ints | int, z: float = _Z) -> tuple[Floats, Floats]:
    centre = (right + z * z / 2) / (rows + z * z)
    radius = z * np.sqrt(right * (rows - right) / np.maximum(rows, 1) + z * z / 4) / (rows + z * z)
    return np.maximum(0, centre - radius), np.minimum(1, centre + radius)


def proportion(right: int, rows: int) -> Interval:
    low, high = wilson_bounds(right, rows)
    return Interval(right / max(rows, 1), float(low), float(high))


def mean_interval(row_values: Floats) -> Interval:
    value, radius = row_values.mean(), _Z * row_values.std() / np.sqrt(len(row_values))
    return Interval(float(value), float(max(0, value - radius)), float(min(1, value + radius)))


def macro_by_row(outcomes: Outcomes, metric: str = "f1") -> Floats:
    """Values whose mean is macro precision, recall or F1, and whose spread is its sampling noise.

    That is the delta method, which lets these be treated as accuracy is.
    """
    right, claimed, support = outcomes.counts()
    share = {"precision": 1.0, "recall": 0.0, "f1": 0.5}[metric]  # of claimed, in the denominator
    size = np.maximum(share * claimed + (1 - share) * support, 0.5)
    score = right / size
    influence = outcomes.weigh(1 / size, -share * score / size, (share - 1) * score / size)
    return (score.sum() + len(influence) * influence) / max(1, np.count_nonzero(claimed + support))


def difference(first: Floats, second: Floats, comparisons: int = 1) -> Interval:
    """First minus second, from each model's (seeds, rows) scores on the same rows.

    Rows and seeds are crossed random effects. The rows' term is paired, and already holds the
    part of the seeds' spread that is row-by-row chance, so that part is taken out of the seeds'
    term. The quantile is Student's, with Satterthwaite's degrees of variances and Bonferroni's
    correction: all `comparisons` intervals hold together at `LEVEL`.
    """
    from scipy.special import stdtrit

    rows = first.shape[1]
    gaps = first.mean(axis=0) - second.mean(axis=0)
    value = float(gaps.mean())
    if rows < 2:
        return Interval(value, -1.0, 1.0)
    variance = gaps.var(ddof=1) / rows
    doubt = variance**2 / (rows - 1)
    for scores in (first, second):
        if (seeds := len(scores)) > 1:
            chance = (scores - scores.mean(axis=1, keepdims=True)).var(axis=0, ddof=1).mean() / rows
            own = max(0, scores.mean(axis=1).var(ddof=1) - chance) / seeds
            variance += own
            doubt += own**2 / (seeds - 1)
    if variance == 0:
        return Interval(value, value, value)
    quantile = stdtrit(variance**2 / doubt, 1 - (1 - LEVEL) / (2 * comparisons))
    radius = float(quantile * np.sqrt(variance))
    return Interval(value, max(-1.0, value - radius), min(1.0, value + radius))
