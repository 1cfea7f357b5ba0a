"""Reading a long text file a block of records at a time, by columns, with no step for each row.

It is only a quicker way to the cells that the table's rows hold. A block with anything unusual in
it is read as rows, which give the warnings and the errors.
"""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from fenlei.tables.source import Line, Source
from fenlei.tables.table import Columns, Row

_CELL, _QUOTED, _ROW = _MARKS = "\0\1\2"  # that stand in for where each ends


class Block(NamedTuple):
    line: int  # its first
    text: str  # whole records


@dataclass(frozen=True)
class Layout:
    delimiter: str | None = None  # None for plain lines, in which a quote is like any character
    width: int = 1  # in a single column, the delimiter too is like any character
    heading: str | None = None  # the header's first cell

    def columns(self, text: str) -> Columns | None:
        """None if a row is blank, of another width, badly quoted or perhaps the header again."""
        pieces = self.around_quotes(text if text.endswith(("\r", "\n")) else text + "\n")
        if any(mark in text for mark in _MARKS) or not all(pieces[2::3]):
            return None
        bare = _QUOTED.join(pieces[::3])
        if "\r" in bare:
            bare = bare.replace("\r\n", "\n").replace("\r", "\n")
        if self.delimiter and self.width > 1:
            bare = bare.replace(self.delimiter, _CELL)
        rows, step = bare.count("\n"), self.width + 1
        pieces[::3] = bare.replace("\n", _CELL + _ROW + _CELL).split(_QUOTED)
        pieces[1::3] = [quoted.replace('""', '"') for quoted in pieces[1::3]]
        del pieces[2::3]
        cells = "".join(pieces).split(_CELL)
        if len(cells) != rows * step + 1 or cells[self.width :: step].count(_ROW) != rows:
            return None
        columns = [cells[place:-1:step] for place in range(self.width)]
        if self.delimiter and (self.heading in columns[0] or _has_blank_row(columns)):
            return None
        return columns

    def around_quotes(self, text: str) -> list[str]:
        """In turn: text outside quotes, a quoted field, and its closing quote if that is sound."""
        if self.delimiter is None or '"' not in text:
            return [text]
        ends = re.escape(self.delimiter) + "\r\n"
        return re.split(f'"(?<![^{ends}]")([^"]*+(?:""[^"]*+)*+)("(?=[{ends}])|)', text)


def _has_blank_row(columns: Columns) -> bool:
    if any(all(map(str.strip, column)) for column in columns):
        return False
    return not all(map(str.strip, map("".join, zip(*columns, strict=True))))


@dataclass(frozen=True)
class Blocks:
    source: Source
    layout: Layout
    parse: Callable[[Iterator[Line]], Iterator[Row]]

    def can_follow(self, row: Row) -> bool:
        """Whether nothing was read beyond this row, so that blocks can take over from the rows."""
        return row[0] == self.source.lines_read

    def read(self, size: int) -> Iterator[Block]:
        """The rest of the file, about `size` characters at a time."""
        while True:
            line, text = self.source.lines_read + 1, self.source.read_lines(size)
            if not text:
                return
            is_open = self.layout.around_quotes(text)[-2:-1] == [""]
            yield Block(line, text + self._rest_of_record() if is_open else text)

    def rows(self, block: Block) -> list[Row]:
        return list(self.parse(enumerate(io.StringIO(block.text, newline=""), block.line)))

    def _rest_of_record(self) -> str:
        """From inside a quoted field. If it never closes, `rows` will say so."""
        taken: list[str] = []

        def lines() -> Iterator[str]:
            yield '"'
            for _, text in self.source.lines():
                taken.append(text)
                yield text

        with suppress(csv.Error):
            next(csv.reader(lines(), delimiter=self.layout.delimiter or ",", strict=True))
        return "".join(taken)
