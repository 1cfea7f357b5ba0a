"""A model's answers to a file's rows, and the columns that they add to it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fenlei.data.reader import Tables, reading_like
from fenlei.data.streams import TextStream, open_texts
from fenlei.inference.model import Model
from fenlei.progress import Progress
from fenlei.tables.copies import write_copy
from fenlei.tables.opening import as_source
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import Row
from fenlei.tables.writers import holds_lists
from fenlei.task import Answer, Choice

Listener = Callable[[list[Answer]], None]  # hears each chunk's answers


class AnswerColumns:
    """`holds_lists` says whether a cell can hold several labels, or needs them joined."""

    def __init__(self, model: Model, choice: Choice, *, holds_lists: bool) -> None:
        name, example = model.task.answer_column
        self._model, self._as_list = model, holds_lists and isinstance(example, list)
        # Each added column, with a value of its type.
        self.added: dict[str, Any] = {name: example if holds_lists else "", "score": 0.0}
        for rank in range(2, min(choice.top_k, len(model.labels)) + 1):
            self.added |= {f"label_{rank}": "", f"score_{rank}": 0.0}
        self._ranked = list(self.added)
        if choice.top_k > 1 and isinstance(example, list):  # the labels given may lack the best
            self.added["best_label"] = ""

    def cells(self, answer: Answer) -> dict[str, Any]:
        given = answer.labels if self._as_list else written(self._model, answer)
        ranked = [(given, answer.score), *answer.top[1:]]
        values = [value for label, score in ranked for value in (label, round(score, 6))]
        cells = dict(zip(self._ranked, values, strict=False))
        if answer.top and "best_label" in self.added:
            cells["best_label"] = answer.top[0][0]
        return cells


def written(model: Model, answer: Answer) -> str | None:
    """An answer in one cell, with several labels joined as they were in the training data."""
    if answer.labels is None:
        return answer.label
    return (model.manifest.data.label_separator or "|").join(answer.labels)


def texts_for(
    model: Model, path: Tables, reading: Mapping[str, Any], progress: Progress
) -> AbstractContextManager[TextStream]:
    options = reading_like(model.manifest.data, model.task, ReadOptions.of(reading))
    return open_texts(as_source(path), options, progress, model.scorer.batch_texts)


def answer_stream(
    model: Model, stream: TextStream, choice: Choice, listener: Listener | None = None
) -> Iterator[tuple[Row, str, Answer]]:
    for rows, texts in stream.chunks():
        answers = model.answers(texts, **vars(choice))
        if listener:
            listener(answers)
        yield from zip(rows, texts, answers, strict=True)


def write_answers(
    model: Model, stream: TextStream, output: Path, choice: Choice, listener: Listener | None = None
) -> None:
    columns = AnswerColumns(model, choice, holds_lists=holds_lists(output))
    answered = answer_stream(model, stream, choice, listener)
    rows = ((row, columns.cells(answer)) for row, _, answer in answered)
    write_copy(output, stream.roles, columns.added, rows, prefix="predicted_")
