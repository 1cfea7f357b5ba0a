"""The charts of a model's report."""

from collections.abc import Mapping, Sequence

import numpy as np

from fenlei.arrays import Bools, Floats, Ints
from fenlei.evaluation.metrics import confidence_bins
from fenlei.evaluation.significance import proportion
from fenlei.evaluation.threshold import Threshold, trade_off
from fenlei.reports.charts import Axis, Chart, Point

_LENGTH_GROUPS = 6
_CURVE_POINTS = 200
_FEWEST_ANSWERED = 10  # precision over fewer is mostly chance


def _accuracy_point(x: float, is_right: Bools) -> Point:
    found = proportion(int(is_right.sum()), len(is_right))
    tip = f"{found.value:.1%} of {len(is_right):,} rows"
    return Point(x, found.value, tip, (found.low, found.high))


def by_length(lengths: Ints, is_right: Bools) -> Chart:
    edges = np.quantile(lengths, np.arange(1, _LENGTH_GROUPS) / _LENGTH_GROUPS)
    groups = np.searchsorted(edges, lengths)
    members = [groups == group for group in np.unique(groups)]
    names = [
        "–".join(dict.fromkeys(map(str, (lengths[rows].min(), lengths[rows].max()))))
        for rows in members
    ]
    points = [_accuracy_point(place, is_right[rows]) for place, rows in enumerate(members)]
    ends = [end for point in points for end in point.span or ()]
    return Chart(
        Axis.steps("characters", names), Axis.linear("accuracy", ends, percent=True), {"": points}
    )


def reliability(confidence: Floats, is_right: Bools) -> Chart:
    bins = np.where(confidence > 0, confidence_bins(confidence), -1)
    points = [
        _accuracy_point(float(confidence[bins == n].mean()), is_right[bins == n])
        for n in np.unique(bins[bins >= 0])
    ]
    x, y = (Axis.linear(title, [0, 1], percent=True) for title in ("score", "accuracy"))
    return Chart(x, y, {"": points}, guide=[Point(0, 0), Point(1, 1)])


def precision_by_share(confidence: Floats, is_right: Bools, chosen: Threshold | None) -> Chart:
    thresholds, answered, right = trade_off(confidence, is_right)
    usable = np.flatnonzero(answered >= min(_FEWEST_ANSWERED, answered.max(initial=0)))
    points = [
        Point(
            answered[i] / len(confidence),
            right[i] / answered[i],
            f"--min-score {thresholds[i]:.4f}",
        )
        for i in usable[::-1][:: len(usable) // _CURVE_POINTS + 1]
    ]
    target = chosen.target_precision if chosen else 1.0
    return Chart(
        Axis.linear("share answered", [0, 1], percent=True),
        Axis.linear("precision", [target, 1, *(point.y for point in points)], percent=True),
        {"": points},
        dots=len(points) < 2,
        guide=[Point(0, target), Point(1, target)] if chosen else [],
    )


def by_epoch(history: Sequence[Mapping[str, float]], title: str, keys: Mapping[str, str]) -> Chart:
    """`keys` maps each line's name to its key in the history."""
    series = {
        name: [Point(place, epoch[key], f"{epoch[key]:.4f}") for place, epoch in enumerate(history)]
        for name, key in keys.items()
    }
    values = [point.y for points in series.values() for point in points]
    epochs = Axis.steps("epoch", [str(place + 1) for place in range(len(history))])
    return Chart(epochs, Axis.linear(title, values, percent=title != "loss"), series)
