"""Opening any supported file as a table. Every command reads through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fenlei.errors import DataError
from fenlei.tables.formats.class_folders import read_class_folders
from fenlei.tables.formats.delimited import read_delimited
from fenlei.tables.formats.fasttext_rows import is_fasttext, read_fasttext
from fenlei.tables.formats.json_rows import is_json, read_json
from fenlei.tables.options import ReadOptions
from fenlei.tables.source import Source, open_source
from fenlei.tables.table import Table

TableSource = Any  # a path, a list of paths, or a data frame


@contextmanager
def open_table(path: TableSource, options: ReadOptions, *, labelled: bool) -> Iterator[Table]:
    """Workbooks and Parquet are known by their first bytes, whatever their names."""
    magic = b""
    if path.is_file():
        with path.open("rb") as file:
            magic = file.read(4)
    if path.is_dir():
        yield read_class_folders(path, options.encoding)
    elif magic == b"PK\3\4":
        from fenlei.tables.formats.workbooks import open_workbook

        with open_workbook(path, options) as table:
            yield table
    elif magic == b"PAR1":
        from fenlei.tables.formats.parquet import open_parquet

        with open_parquet(path) as table:
            yield table
    elif magic == b"\xd0\xcf\x11\xe0":
        raise DataError(
            f"{path}: is an old or password-protected Office file. Save it as .xlsx or CSV."
        )
    else:
        with open_source(path, options.encoding) as source:
            table = _read_text(source, options, labelled)
            table.share_read = source.share_read
            if not source.text.encoding.startswith("utf-8"):
                table.remarks.insert(0, source.text.encoding)
            yield table


def _read_text(source: Source, options: ReadOptions, labelled: bool) -> Table:
    if not options.delimiter and is_json(source):
        return read_json(source)
    if not options.delimiter and is_fasttext(source):
        return read_fasttext(source)
    return read_delimited(source, options, labelled)
