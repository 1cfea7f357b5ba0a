"""One label for each text: a softmax, calibrated by one temperature."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fenlei.arrays import Bools, Floats, Ints, Targets, softmax
from fenlei.errors import DataError
from fenlei.task.base import Answer, Calibration, Label, Task
from fenlei.task.outcomes import ABSTAINED, SingleOutcomes

_MOST_LOGITS = 1_000_000


class SingleLabel(Task):
    """Targets are label numbers, (rows,). A text that cannot be read gets even probabilities."""

    is_exclusive = True
    loss = "cross_entropy"
    headline = "accuracy"
    score_titles = {"accuracy": "accuracy", "macro_f1": "macro-F1"}
    claims = "rows"
    answer_column = ("label", "")
    promise = "one of {} labels, even a text that fits none of them"

    def conform(self, rows: Sequence[Label], source: str) -> Sequence[Label]:
        if tuple in set(map(type, rows)):
            raise DataError(
                f"{source}: has several labels per text, or none, where the model gives exactly "
                "one. Train on data of that kind, or use `label_separator='none'`."
            )
        return rows

    def targets(self, rows: Sequence[Label]) -> Targets:
        numbers: dict[Label, int] = {label: number for number, label in enumerate(self.labels)}
        return np.fromiter(map(numbers.__getitem__, rows), np.int64, len(rows))

    def pairs(self, targets: Targets) -> tuple[Ints, ...]:
        rows = np.flatnonzero(targets != ABSTAINED)
        return rows, targets[rows]

    def calibrated(self, logits: Floats, targets: Targets) -> Self:
        return replace(self, calibration=Calibration(temperature=fit_temperature(logits, targets)))

    def error(self, logits: Floats, targets: Targets) -> float:
        return brier_score(softmax(logits / fit_temperature(logits, targets)), targets)

    def probabilities(self, logits: Floats, known: Bools) -> Floats:
        return softmax(logits.astype(np.float64) / self.calibration.temperature)

    def certainty(self, scaled: Floats) -> Floats:
        return softmax(scaled).max(axis=1)

    def odds(self, logits: Floats, label: int) -> Floats:
        scaled = logits / self.calibration.temperature
        return scaled[:, label] - np.logaddexp.reduce(np.delete(scaled, label, axis=1), axis=1)

    def direction(self, logits: Floats, label: int) -> Floats:
        is_own, temperature = np.arange(len(logits)) == label, self.calibration.temperature
        return (is_own - softmax(np.where(is_own, -np.inf, logits / temperature))) / temperature

    def decide(self, logits: Floats, known: Bools, min_score: float = 0.0) -> Targets:
        if min_score > 0:
            known = known & (self.probabilities(logits, known).max(axis=1) >= min_score)
        return np.where(known, logits.argmax(axis=1), ABSTAINED)

    def predict(self, logits: Floats, known: Bools, min_score: float = 0.0) -> list[Any]:
        return np.array([*self.labels, None], object)[
            self.decide(logits, known, min_score)
        ].tolist()

    def answers(self, logits: Floats, known: Bools, top_k: int, min_score: float) -> list[Answer]:
        probabilities = self.probabilities(logits, known)
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
        scores = np.take_along_axis(probabilities, order, axis=1).tolist()
        names = np.array(self.labels, object)[order].tolist()
        given = self.predict(logits, known, min_score)
        return [
            Answer(label, top[0], list(zip(best, top, strict=True)))
            if read
            else Answer(None, 0.0, [])
            for read, label, best, top in zip(known.tolist(), given, names, scores, strict=True)
        ]

    def outcomes(self, rows: Sequence[Label], logits: Floats, known: Bools) -> SingleOutcomes:
        task, scores = self._widened(rows), self.probabilities(logits, known).max(axis=1) * known
        return SingleOutcomes(task.labels, task.targets(rows), self.decide(logits, known), scores)

    def best_outcomes(self, logits: Floats, targets: Targets) -> SingleOutcomes:
        return SingleOutcomes(self.labels, targets, logits.argmax(axis=1), np.ones(len(logits)))

    def stored(self, decisions: Targets, numbers: Ints) -> list[Any]:
        return np.append(numbers, ABSTAINED)[decisions].tolist()

    @staticmethod
    def replay(targets: Targets, stored: list[Any]) -> SingleOutcomes:
        labels = list(map(str, range(1 + max(targets.max(), *stored))))
        return SingleOutcomes(labels, targets, np.array(stored), np.ones(len(targets)))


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
