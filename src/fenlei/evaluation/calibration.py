"""Temperature scaling: one number that makes scores mean what they say."""

import numpy as np

from fenlei.arrays import Floats, Ints, softmax

_MOST_LOGITS = 1_000_000


def brier_score(probabilities: Floats, targets: Ints, doubt: float = 0.0) -> float:
    """Mean squared error, with `doubt` of each target moved evenly to the other labels."""
    right = probabilities[np.arange(len(targets)), targets].mean()
    wrong = (1 - right) / (probabilities.shape[1] - 1)
    squares = np.einsum("ij,ij->", probabilities, probabilities) / len(targets)
    return float(squares - 2 * ((1 - doubt) * right + doubt * wrong) + 1)


def fit_temperature(logits: Floats, targets: Ints) -> float:
    """The divisor of the logits with the least Brier score, which mislabelled rows sway little.

    Targets are softened by one row's worth, as in Platt scaling: a small dev set with no mistake
    in it would otherwise drive every score to 1.
    """
    stride = logits.size // _MOST_LOGITS + 1
    logits, targets = logits[::stride].astype(np.float64), targets[::stride]

    def error(log_temperature: float) -> float:
        probabilities = softmax(logits / np.exp(log_temperature))
        return brier_score(probabilities, targets, doubt=1 / (len(targets) + 2))

    # The score is flat at both extremes, which misleads a bracketing search; a grid is safe.
    best = 0.0
    for step in (1, 1 / 9, 1 / 81):
        best = min((best + step * offset for offset in range(-4, 5)), key=error)
    return float(np.exp(best))
