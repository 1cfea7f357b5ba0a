"""Prediction and embedding over files of any size, a chunk at a time and in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from fenlei.bundle.manifest import TOKENIZER
from fenlei.files import StrPath, staged_file
from fenlei.inference.answers import Answer, check_choice
from fenlei.inference.model import Model
from fenlei.prediction.output import AnswerColumns
from fenlei.progress import SILENT, Progress
from fenlei.tables.columns import Roles, assign_roles
from fenlei.tables.opening import open_table
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import Row, Table, peek
from fenlei.tables.writers import check_output, holds_lists, write_table
from fenlei.workflows.inputs import Reading, as_model, reading_as

_CHUNK_TEXTS = 4096
_CHUNK_CHARACTERS = 1_000_000
_ENCODER_CHARACTERS = 8000


def chunk_size(model: Model) -> int:
    """Texts per call: enough to batch well, few enough for progress to move."""
    if _holds_encoder(model):
        return 512 if model.manifest.scorer.kind == "encoder" else 2048
    return 1024 if model.manifest.scorer.kind == "network" else _CHUNK_TEXTS


def slices_for(model: Model, texts: Sequence[str]) -> Iterator[slice]:
    """`chunk_size` at a time; an encoder takes so long that it gets fewer of longer texts."""
    size = chunk_size(model)
    if _holds_encoder(model):
        size = max(32, min(size, _ENCODER_CHARACTERS * len(texts) // (1 + sum(map(len, texts)))))
    return (slice(start, start + size) for start in range(0, len(texts), size))


def _holds_encoder(model: Model) -> bool:
    return any(name.endswith(TOKENIZER) for name in model.bundle.files)


@dataclass(frozen=True)
class TextStream:
    """Unlabelled rows, and the text of each."""

    roles: Roles
    size: int
    progress: Progress = SILENT

    @classmethod
    def of(cls, texts: list[str]) -> "TextStream":
        rows = ((number, [text]) for number, text in enumerate(texts, start=1))
        return cls(Roles(Table("texts", "texts", ["text"], True, rows), [0]), len(texts))

    def chunks(self) -> Iterator[tuple[list[Row], list[str]]]:
        with self.progress.follow("Predicting", self.roles.table.share_read) as update:
            while (chunk := self._next_chunk())[0]:
                yield chunk
                update()

    def _next_chunk(self) -> tuple[list[Row], list[str]]:
        rows, texts, characters = [], [], 0
        for row in self.roles.table.rows:
            rows.append(row)
            texts.append(self.roles.text_of(row))
            characters += len(texts[-1])
            if len(rows) >= self.size or characters >= _CHUNK_CHARACTERS:
                break
        return rows, texts


@contextmanager
def open_texts(
    path: StrPath, model: Model | None, options: ReadOptions, progress: Progress
) -> Iterator[TextStream]:
    """`-` is standard input."""
    options = reading_as(model, options) if model else options
    with open_table(Path(path), options, labelled=False) as table:
        head, table.rows = peek(table.rows)
        roles = assign_roles(table, head, options, labelled=False) if head else Roles(table, [])
        progress.note(f"{table.name}: {roles.describe() if head else 'no rows'}")
        yield TextStream(roles, chunk_size(model) if model else _CHUNK_TEXTS, progress)


def answer_stream(
    model: Model, stream: TextStream, top_k: int, min_score: float
) -> Iterator[tuple[Row, str, Answer]]:
    check_choice(top_k, min_score)
    for rows, texts in stream.chunks():
        answers = model.answers(texts, top_k=top_k, min_score=min_score)
        yield from zip(rows, texts, answers, strict=True)


def predict_file(
    model: Model | StrPath,
    path: StrPath,
    output: StrPath,
    *,
    top_k: int = 1,
    min_score: float = 0.0,
    progress: Progress = SILENT,
    **reading: Unpack[Reading],
) -> None:
    """Copy a file's rows to `output`, in the format of its ending, adding `label` and `score`."""
    model = as_model(model)
    check_output(Path(output))
    with open_texts(path, model, ReadOptions(**reading), progress) as stream:
        write_answers(model, stream, Path(output), top_k, min_score)


def write_answers(
    model: Model, stream: TextStream, output: Path, top_k: int, min_score: float
) -> None:
    columns = AnswerColumns(model, top_k, holds_lists=holds_lists(output))
    kept = columns.kept(_input_columns(stream.roles))

    def records() -> Iterator[dict[str, Any]]:
        names = kept
        for (_, cells), _, answer in answer_stream(model, stream, top_k, min_score):
            if len(cells) > len(names):
                names = columns.kept(_input_columns(stream.roles))
            yield dict(zip(names, cells, strict=False)) | columns.cells(answer)

    types = dict(zip(kept, stream.roles.table.types, strict=False)) | columns.added
    write_table(output, [*kept, *columns.added], records(), types)


def _input_columns(roles: Roles) -> list[str]:
    if roles.table.is_named:
        return roles.table.columns
    return [
        "text" if roles.text in ([place], []) else f"column_{name}"
        for place, name in enumerate(roles.table.columns)
    ]


def embed_file(
    model: Model | StrPath,
    path: StrPath,
    output: StrPath,
    *,
    progress: Progress = SILENT,
    **reading: Unpack[Reading],
) -> tuple[int, int]:
    """Write one float32 vector per row to a `.npy` file, and return its shape."""
    model = as_model(model)
    dim, rows = model.embed([]).shape[1], 0
    with (
        staged_file(Path(output)) as staged,
        open_texts(path, model, ReadOptions(**reading), progress) as stream,
        staged.open("wb") as file,
    ):

        def write_header() -> None:  # NumPy pads it so that the row count can grow in place
            header = {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)}
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header)

        write_header()
        for _, texts in stream.chunks():
            file.write(model.embed(texts).astype("<f4").tobytes())
            rows += len(texts)
        write_header()
    return rows, dim
