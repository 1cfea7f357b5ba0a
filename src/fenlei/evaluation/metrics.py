"""Scores of predicted labels against true ones."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from fenlei.arrays import Bools, Floats, Ints

ABSTAINED = -1
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class LabelScores:
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Scores:
    """Fractions throughout. An abstention counts as wrong.

    `confusion[i][j]` counts rows of `labels[i]` answered `labels[j]`. Macro scores average over
    the labels that occur among the true or the predicted ones, as scikit-learn's do.
    """

    rows: int
    abstained: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    micro_f1: float
    ece: float
    labels: list[str]
    per_label: dict[str, LabelScores]
    confusion: list[list[int]]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def summary(self) -> dict[str, Any]:
        """All but the confusion matrix, which grows with the square of the labels."""
        fields = asdict(replace(self, confusion=[]))
        return {name: fields[name] for name in fields if name not in ("labels", "confusion")}


def score(labels: Sequence[str], targets: Ints, predicted: Ints, confidence: Floats) -> Scores:
    """`targets` and `predicted` number into `labels`; `predicted` may hold `ABSTAINED`."""
    count = len(labels)
    answered = predicted != ABSTAINED
    cells = targets[answered] * count + predicted[answered]
    confusion = np.bincount(cells, minlength=count * count).reshape(count, count)
    right, claimed = confusion.diagonal(), confusion.sum(axis=0)
    support = np.bincount(targets, minlength=count)
    precision, recall = right / np.maximum(claimed, 1), right / np.maximum(support, 1)
    f1 = 2 * right / np.maximum(claimed + support, 1)
    present = claimed + support > 0
    return Scores(
        rows=len(targets),
        abstained=int(np.sum(~answered)),
        accuracy=float(right.sum() / len(targets)),
        macro_precision=float(precision[present].mean()),
        macro_recall=float(recall[present].mean()),
        macro_f1=float(f1[present].mean()),
        micro_f1=float(2 * right.sum() / (claimed.sum() + support.sum())),
        ece=calibration_error(confidence[answered], (targets == predicted)[answered]),
        labels=list(labels),
        per_label={
            label: LabelScores(float(precision[i]), float(recall[i]), float(f1[i]), int(support[i]))
            for i, label in enumerate(labels)
        },
        confusion=confusion.tolist(),
    )


def calibration_error(confidence: Floats, is_right: Bools) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    gaps = np.bincount(bins, weights=confidence - is_right)
    return float(np.abs(gaps).sum() / max(1, len(bins)))
