"""Knowing when not to answer: the least score at which answers are right often enough."""

from dataclasses import dataclass

import numpy as np

from fenlei.arrays import Bools, Floats, Ints
from fenlei.errors import SettingsError
from fenlei.evaluation.significance import Interval, proportion, wilson_bounds

# A threshold that only just reached the target would miss it on half of all new data.
_ONE_SIDED_90 = 1.281552
_DIGITS = 6


@dataclass(frozen=True)
class Threshold:
    """Chosen on two thirds of the rows and checked on the rest. `min_score` is None if none does.

    `best_assured` is the highest target that these rows could have supported.
    """

    target_precision: float
    min_score: float | None
    best_assured: float
    choosing_rows: int
    checking_rows: int
    answered: float | None = None  # of the checking rows, as are the next two
    precision: Interval | None = None
    holds: bool | None = None
    unit: str = "rows"  # with several labels per text, what is counted is the labels given

    def describe(self) -> str:
        target = f"{self.target_precision * 100:g}%"
        if self.min_score is None or self.precision is None:
            return (
                f"No `min_score=` reaches {target} precision with confidence: these rows support "
                f"{self.best_assured:.1%} at most. Label more rows, or improve the model."
            )
        found = self.precision
        missed = "missed" if found.high < self.target_precision else "missed, within noise,"
        return (
            f"`min_score={self.min_score:.{_DIGITS}f}` aims at {target} precision, chosen on "
            f"{self.choosing_rows:,} {self.unit}. On the other {self.checking_rows:,} it keeps "
            f"{self.answered:.1%} of the answers, with precision {found.value:.1%} "
            f"({found.low:.1%} to {found.high:.1%}): the target is "
            f"{'met' if self.holds else missed} there."
        )


def check_target(target: float) -> None:
    if not 0 < target < 1:
        raise SettingsError(f"The target precision is {target}. Give a fraction, such as 0.98.")


def trade_off(confidence: Floats, is_right: Bools) -> tuple[Floats, Ints, Ints]:
    """Each usable threshold, highest first, with the rows answered at it and those right.

    A confidence of 0 marks a row that is never answered.
    """
    rounded = np.floor(confidence * 10**_DIGITS) / 10**_DIGITS
    order = np.argsort(-rounded)[: np.count_nonzero(rounded)]
    lasts = np.flatnonzero(np.diff(rounded[order], append=-1))
    return rounded[order][lasts], lasts + 1, np.cumsum(is_right[order].astype(int))[lasts]


def find_threshold(confidence: Floats, is_right: Bools, target: float) -> Threshold:
    checking = np.random.default_rng(0).permutation(len(confidence)) < len(confidence) // 3
    counts = int(np.sum(~checking)), int(np.sum(checking))
    thresholds, answered, right = trade_off(confidence[~checking], is_right[~checking])
    assured = wilson_bounds(right, answered, _ONE_SIDED_90)[0]
    best = float(assured.max(initial=0))
    if best < target:
        return Threshold(target, None, best, *counts)
    min_score = float(thresholds[assured >= target][-1])
    kept = is_right[checking & (confidence >= min_score)]
    precision = proportion(int(kept.sum()), len(kept))
    share = len(kept) / max(1, counts[1])
    return Threshold(target, min_score, best, *counts, share, precision, precision.value >= target)
