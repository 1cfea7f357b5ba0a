"""The columns that answers add to a table."""

from collections.abc import Iterable
from typing import Any

from fenlei.inference.answers import Answer
from fenlei.inference.model import Model


class AnswerColumns:
    """`holds_lists` says whether a cell can hold several labels, or needs them joined."""

    def __init__(self, model: Model, top_k: int, *, holds_lists: bool) -> None:
        self._model, self._as_list = model, holds_lists and model.is_multilabel
        # Each added column, with a value of its type.
        self.added: dict[str, Any] = {"label": "", "score": 0.0}
        if model.is_multilabel:
            self.added = {"labels": [""] if holds_lists else "", "score": 0.0}
        for rank in range(2, min(top_k, len(model.labels)) + 1):
            self.added |= {f"label_{rank}": "", f"score_{rank}": 0.0}

    def cells(self, answer: Answer) -> dict[str, Any]:
        given = answer.labels if self._as_list else written(self._model, answer)
        ranked = [(given, answer.score), *answer.top[1:]]
        values = [value for label, score in ranked for value in (label, round(score, 6))]
        return dict(zip(self.added, values, strict=False))

    def kept(self, columns: Iterable[str]) -> list[str]:
        """The input's column names, made distinct from each other and from those added."""
        names: list[str] = []
        for name in columns:
            while name in names or name.lower() in self.added:
                name = f"input_{name}"
            names.append(name)
        return names


def written(model: Model, answer: Answer) -> str | None:
    """An answer in one cell, with several labels joined as they were in the training data."""
    if answer.labels is None:
        return answer.label
    return (model.manifest.data.label_separator or "|").join(answer.labels)
