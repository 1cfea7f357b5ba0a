"""With several labels per text: probabilities from logits, and the cut-off for each label."""

import numpy as np

from fenlei.arrays import Bools, Floats, sigmoid

# A label gets a cut-off of its own only on this much evidence; less would be fitting noise.
_OWN_POSITIVES = 50
_OWN_GAIN = 0.03


def fit_sigmoid(logits: Floats, targets: Bools) -> tuple[float, float]:
    """Temperature and shift for `sigmoid(logits / temperature + shift)`: Platt scaling."""
    from scipy.optimize import minimize

    scores, positives = logits.astype(np.float64).ravel(), int(targets.sum())
    soft = np.where(targets.ravel(), 1 - 1 / (positives + 2), 1 / (targets.size - positives + 2))

    def loss(point: Floats) -> tuple[float, Floats]:
        odds = scores * point[0] + point[1]
        error = sigmoid(odds) - soft
        return np.sum(np.logaddexp(0, odds) - soft * odds), np.array([error @ scores, error.sum()])

    slope, shift = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0.01, 100), (-100, 100)]).x
    return float(1 / slope), float(shift)


def best_cutoff(scores: Floats, targets: Bools) -> tuple[float, float]:
    """The one cut-off with the best F1 over all these decisions, and that F1."""
    positives = int(targets.sum())
    order = np.argsort(-scores, axis=None, kind="stable")
    ranked = scores.ravel()[order].astype(np.float64)
    f1 = 2 * np.cumsum(targets.ravel()[order]) / (np.arange(1, len(order) + 1) + positives)
    f1[:-1][ranked[:-1] == ranked[1:]] = -1  # equal scores cannot be parted
    best = int(f1.argmax())
    return float(ranked[best : best + 2].mean()), float(f1[best])


def choose_thresholds(probabilities: Floats, targets: Bools) -> list[float]:
    shared = best_cutoff(probabilities, targets)[0] if targets.any() else 0.5
    thresholds = []
    for scores, wanted in zip(probabilities.T, targets.T, strict=True):
        own, f1 = best_cutoff(scores, wanted) if wanted.sum() >= _OWN_POSITIVES else (shared, 0)
        given = scores >= shared
        before = 2 * np.sum(given & wanted) / max(1, given.sum() + wanted.sum())
        thresholds.append(own if f1 >= before + _OWN_GAIN else shared)
    return np.maximum(thresholds, 1e-9).tolist()  # a text that cannot be read scores 0
