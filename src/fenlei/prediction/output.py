"""A model's answers to a file's rows."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from fenlei.data.reader import Tables, reading_like
from fenlei.data.streams import TextStream, open_texts
from fenlei.inference.model import Model
from fenlei.prediction.columns import AnswerColumns as AnswerColumns
from fenlei.prediction.columns import Listener
from fenlei.prediction.columns import written as written
from fenlei.prediction.delimited import write_delimited
from fenlei.progress import Progress
from fenlei.tables.copies import write_copy
from fenlei.tables.opening import as_source
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import Row
from fenlei.tables.writers import DELIMITERS, holds_lists
from fenlei.task import Answer, Choice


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
    model: Model,
    stream: TextStream,
    output: Path,
    choice: Choice,
    listener: Listener | None = None,
    *,
    cores: int = 1,
) -> None:
    """With more `cores`, a long CSV or TSV is made by several processes: not for a library call."""
    if output.suffix.lower() in DELIMITERS:
        write_delimited(model, stream, output, choice, listener, cores)
        return
    columns = AnswerColumns(model, choice, holds_lists=holds_lists(output))
    answered = answer_stream(model, stream, choice, listener)
    rows = ((row, columns.cells(answer)) for row, _, answer in answered)
    write_copy(output, stream.roles, columns.added, rows, prefix="predicted_")
