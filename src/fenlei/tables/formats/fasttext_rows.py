"""fastText's format: on each line, `__label__a __label__b` and the text."""

import re
from collections.abc import Iterator

from fenlei.tables.source import Source
from fenlei.tables.table import ABSENT, Row, Table

_LABEL = re.compile(r"(?<!\S)__label__(\S+?),?(?!\S)")


def is_fasttext(source: Source) -> bool:
    lines = [line for line in source.start.split("\n", 20)[:20] if line.strip()]
    return (
        sum(bool(_LABEL.search(line)) for line in lines) > len(lines) / 2
        and source.suffix != ".csv"
    )


def read_fasttext(source: Source) -> Table:
    def rows() -> Iterator[Row]:
        for number, line in source.lines():
            if line.strip():
                yield number, [_LABEL.sub("", line).strip(), _LABEL.findall(line) or ABSENT]

    return Table(source.name, "fastText's format", ["text", "label"], True, rows())
