"""From probabilities to answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fenlei.arrays import Bools, Floats
from fenlei.errors import SettingsError


@dataclass(frozen=True)
class Answer:
    """`label` is the best label given, or None; `top` holds labels and scores, best first.

    From a multi-label model, `labels` is all that are given, and `top` is at least as long.
    """

    label: str | None
    score: float
    top: list[tuple[str, float]]
    labels: list[str] | None = None

    def to_dict(self) -> dict[str, Any]:
        given = {"label": self.label} if self.labels is None else {"labels": self.labels}
        top = [{"label": label, "score": score} for label, score in self.top]
        return {**given, "score": self.score, "top": top}


def check_choice(top_k: int, min_score: float) -> None:
    if top_k < 1:
        raise SettingsError(f"top_k is {top_k}. Ask for at least 1 label.")
    if not 0 <= min_score <= 1:
        raise SettingsError(f"min_score is {min_score}. Give a probability from 0 to 1.")


def single_answers(
    labels: list[str], probabilities: Floats, known: Bools, top_k: int, min_score: float
) -> list[Answer]:
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top_k]
    scores = np.take_along_axis(probabilities, order, axis=1).tolist()
    names = np.array(labels, dtype=object)[order].tolist()
    return [
        Answer(best[0] if top[0] >= min_score else None, top[0], list(zip(best, top, strict=True)))
        if is_known
        else Answer(None, 0.0, [])
        for is_known, best, top in zip(known.tolist(), names, scores, strict=True)
    ]


def multi_answers(
    labels: list[str], probabilities: Floats, known: Bools, top_k: int, given: Bools
) -> list[Answer]:
    answers = []
    for scores, is_known, flags in zip(probabilities, known, given, strict=True):
        order = np.argsort(-scores, kind="stable")
        shown = order[flags[order] | (np.arange(len(order)) < top_k)] if is_known else order[:0]
        top = [(labels[number], float(scores[number])) for number in shown]
        chosen = [labels[number] for number in shown if flags[number]]
        answers.append(Answer(next(iter(chosen), None), top[0][1] if top else 0.0, top, chosen))
    return answers
