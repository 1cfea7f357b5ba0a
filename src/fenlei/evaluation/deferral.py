"""Which texts one model should hand on to another, and how far to believe that other."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fenlei.arrays import Floats, Targets
from fenlei.evaluation.selection import calibrated_error

_STEPS = 20
# The last of the gain comes from the many texts that were nearly sure, and costs most of the time.
_KEPT_GAIN = 0.95


@dataclass(frozen=True)
class Deferral:
    threshold: float
    weight: float
    rows: int  # dev rows handed on


def choose_deferral(
    first: Floats, certainty: Floats, mixes: Mapping[float, Floats], targets: Targets
) -> Deferral:
    """The best weight, and then the fewest rows that keep nearly all of its gain.

    Rows come least certain first. `mixes` holds, by weight, the mixed logits of the leading rows:
    as many as may be handed on.
    """

    def error(weight: float, rows: int) -> float:
        return calibrated_error(np.concatenate([mixes[weight][:rows], first[rows:]]), targets)

    most = len(next(iter(mixes.values())))
    weight = min(mixes, key=lambda weight: error(weight, most))
    # A threshold cannot part rows that are equally certain.
    bounds = np.concatenate([[0], certainty, [2]]).astype(np.float64)
    cuts = np.append(0, np.flatnonzero(np.diff(bounds[: most + 2]) > 0))
    counts = np.unique(cuts[cuts.searchsorted(np.linspace(0, most, _STEPS + 1), "right") - 1])
    gains = error(weight, 0) - np.array([error(weight, rows) for rows in counts])
    rows = int(counts[np.argmax(gains >= _KEPT_GAIN * gains.max())])
    return Deferral(float(bounds[rows : rows + 2].mean()) if rows else 0.0, weight, rows)
