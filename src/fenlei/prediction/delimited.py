"""Answers to a CSV or TSV file, made a column at a time, and on several cores if it is long."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from fenlei.bundle.storage import Bundle, slimmed
from fenlei.data.streams import TextStream
from fenlei.files import staged_file
from fenlei.inference.model import Model
from fenlei.prediction.columns import AnswerColumns, Listener
from fenlei.prediction.processes import MOST_PROCESSES, in_order
from fenlei.tables.blocks import Block, Layout
from fenlei.tables.copies import distinct, input_columns
from fenlei.tables.formats.delimited_columns import lines_of
from fenlei.tables.table import Columns, Row, cell_text
from fenlei.tables.writers import DELIMITERS, warn_of_late_columns
from fenlei.task import Choice

Piece = Block | tuple[Columns, list[str]]  # or else cells, and the text of each row


@dataclass(frozen=True)
class _Plan:
    choice: Choice
    delimiter: str  # of the output
    layout: Layout  # of the input's blocks
    text: list[int]

    def lines(self, model: Model, listener: Listener | None, piece: Piece) -> bytes | None:
        """None for a block that must be read as rows."""
        if not isinstance(piece, Block):
            cells, texts = piece
        elif cells := self.layout.columns(piece.text) or []:
            parts = [cells[place] for place in self.text]
            joined = (" ".join(filter(None, row)) for row in zip(*parts, strict=True))
            texts = parts[0] if len(parts) == 1 else list(joined)
        else:
            return None
        added = AnswerColumns(model, self.choice, holds_lists=False).of(texts, listener)
        return lines_of([*cells, *added], self.delimiter)

    def with_own_model(self, bundle: Bundle, threads: int) -> Any:
        return partial(self.lines, Model(bundle, threads), None)


def write_delimited(
    model: Model,
    stream: TextStream,
    output: Path,
    choice: Choice,
    listener: Listener | None,
    cores: int,
) -> None:
    roles, blocks, ending = stream.roles, stream.roles.table.blocks, output.suffix.lower()
    added = AnswerColumns(model, choice, holds_lists=False).added
    kept = distinct(input_columns(roles), added)
    plan = _Plan(choice, DELIMITERS[ending], blocks.layout if blocks else Layout(), roles.text)
    work = partial(plan.lines, model, listener)
    processes = min(cores, MOST_PROCESSES) if model.scorer.is_light and not listener else 1
    bundle = slimmed(model.bundle) if processes > 1 else model.bundle
    make_work = partial(plan.with_own_model, bundle, cores // processes)

    def by_column(rows: list[Row], texts: list[str]) -> Piece:
        columns = list(zip_longest([None] * len(kept), *(cells for _, cells in rows)))
        return [list(map(cell_text, column[1:])) for column in columns[: len(kept)]], texts

    def pieces() -> Iterator[Piece]:
        for piece in stream.pieces():
            yield piece if isinstance(piece, Block) else by_column(*piece)

    with (
        staged_file(output) as staged,
        staged.open("wb") as file,
        closing(in_order(work, pieces(), processes, make_work)) as results,
    ):
        file.write(BOM_UTF8 * (ending == ".csv"))  # without it, Excel would not take it for UTF-8
        file.write(lines_of([[name] for name in (*kept, *added)], plan.delimiter))
        for piece, lines in results:
            if lines is None and blocks and isinstance(piece, Block):
                rows = blocks.rows(piece)
                lines = work(by_column(rows, list(map(roles.text_of, rows))))
            file.write(lines or b"")
    if late := distinct(input_columns(roles), added)[len(kept) :]:
        warn_of_late_columns(output, late)
