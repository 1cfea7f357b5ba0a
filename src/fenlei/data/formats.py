"""Opening any supported file as a table. Every command reads through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fenlei.data.delimited import read_delimited
from fenlei.data.json_rows import is_json_object, read_json_lines
from fenlei.data.options import ReadOptions
from fenlei.data.source import ShareRead, Source, open_source
from fenlei.data.table import Table, peek


@contextmanager
def open_table(
    path: Path, options: ReadOptions, *, labelled: bool
) -> Iterator[tuple[Table, ShareRead | None]]:
    """The table, and a function that gives the share read so far, where that can be known."""
    with open_source(path, options.encoding) as source:
        table = _read_text(source, options, labelled)
        if not source.encoding.startswith("utf-8"):
            table.remarks.insert(0, source.encoding)
        yield table, source.share_read


def _read_text(source: Source, options: ReadOptions, labelled: bool) -> Table:
    head, lines = peek(source.lines)
    first = next((text for _, text in head if text.strip()), "")
    if source.suffix in (".json", ".jsonl", ".ndjson") or is_json_object(first):
        return read_json_lines(source.name, lines)
    return read_delimited(replace(source, lines=lines), options, labelled)
