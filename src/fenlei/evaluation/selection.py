"""The dev scores by which one candidate, or one epoch, is preferred to another."""

import numpy as np

from fenlei.arrays import Floats, Targets, sigmoid, softmax
from fenlei.evaluation.calibration import brier_score, fit_temperature
from fenlei.evaluation.metrics import score
from fenlei.evaluation.multilabel import best_cutoff, fit_sigmoid
from fenlei.evaluation.outcomes import MultiOutcomes, Outcomes, SingleOutcomes


def dev_scores(logits: Floats, targets: Targets) -> dict[str, float]:
    """Of uncalibrated logits; with several labels per text, at their best common cut-off."""
    labels = list(map(str, range(logits.shape[1])))
    outcomes: Outcomes
    if targets.ndim == 1:
        outcomes = SingleOutcomes(labels, targets, logits.argmax(axis=1), np.ones(len(logits)))
    else:
        given = logits >= best_cutoff(logits, targets)[0]
        outcomes = MultiOutcomes(labels, targets, given, np.ones_like(logits))
    scores = score(outcomes)
    return {name: getattr(scores, name) for name in ("accuracy", "macro_f1", "micro_f1")}


def calibrated_error(logits: Floats, targets: Targets) -> float:
    """The Brier score follows accuracy, and tells candidates apart on far fewer rows."""
    if targets.ndim == 1:
        return brier_score(softmax(logits / fit_temperature(logits, targets)), targets)
    temperature, shift = fit_sigmoid(logits, targets)
    return float(np.mean((sigmoid(logits / temperature + shift) - targets) ** 2))
