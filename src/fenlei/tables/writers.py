"""Writing rows out, so that users' text stays text in whatever opens the file."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from fenlei.errors import SettingsError, some, warn
from fenlei.files import check_writable, staged_file
from fenlei.tables.table import ABSENT, cell_text

Record = dict[str, Any]

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_JSON_LINES = (".jsonl", ".ndjson", ".json")
_ENDINGS = (*DELIMITERS, *_JSON_LINES, ".xlsx", ".parquet")
FORMULA = re.compile(r"\s*[=+\-@]")
# These start as a formula does, but have nothing to compute: bare signs, or one signed amount.
_HARMLESS = re.compile(
    r"[\s=+\-@/]*|\s*[+-][$¥￥€£]?\.?\d[\d,.]*([eE][+-]?\d+)?[%％‰°℃]?[^\W\d]*\s*"
)


def check_output(path: Path) -> None:
    if path.suffix.lower() not in _ENDINGS:
        raise SettingsError(
            f"{path}: the ending names no format that can be written. End it in "
            f"{', '.join(_ENDINGS)}."
        )
    check_writable(path)


def holds_lists(path: Path) -> bool:
    return path.suffix.lower() in (*_JSON_LINES, ".parquet")


def write_table(
    path: Path,
    columns: Sequence[str],
    records: Iterable[Record],
    types: Mapping[str, Any] | None = None,
) -> None:
    """Write in the format that the ending names. The file appears only when complete.

    `types` is for Parquet: by column, an Arrow type or a value of it.
    """
    check_output(path)
    suffix = path.suffix.lower()
    if suffix in _JSON_LINES:
        write_json_lines(path, records)
        return
    rows = _rows(path, columns, records)
    with staged_file(path) as staged:
        if suffix == ".parquet":
            from fenlei.tables.formats.parquet import write_parquet

            write_parquet(staged, str(path), columns, rows, types or {})
        elif suffix == ".xlsx":
            from fenlei.tables.formats.workbooks import write_workbook

            write_workbook(staged, str(path), chain([columns], rows))
        else:
            # Excel takes a CSV for UTF-8 only if it starts with a byte-order mark.
            with _open(staged, "utf-8-sig" if suffix == ".csv" else "utf-8") as file:
                writer = csv.writer(file, delimiter=DELIMITERS[suffix])
                writer.writerows(map(inert, row) for row in chain([columns], rows))


def _rows(path: Path, columns: Sequence[str], records: Iterable[Record]) -> Iterator[Sequence[Any]]:
    known = set(columns)
    for record in records:
        if not known.issuperset(record):
            warn_of_late_columns(path, record.keys() - known)
            known.update(record)
        yield [record.get(name) for name in columns]


def warn_of_late_columns(path: Path, names: Iterable[str]) -> None:
    warn(
        f"{path}: has no column for {some(names)}, which the input first has far down. Write "
        ".jsonl to keep it."
    )


def write_json_lines(path: Path, records: Iterable[Record]) -> None:
    with staged_file(path) as staged, _open(staged, "utf-8") as file:
        file.writelines(json_line(record) for record in records)


def json_line(record: Record) -> str:
    present = {name: cell for name, cell in record.items() if cell is not ABSENT}
    line = json.dumps(present, ensure_ascii=False, default=str)
    for mark in "\x85\u2028\u2029":  # some readers split lines at these
        line = line.replace(mark, f"\\u{ord(mark):04x}")
    return line + "\n"


def _open(path: Path, encoding: str) -> TextIO:
    # A lone surrogate has no UTF-8; its backslash form is also its JSON escape.
    return path.open("w", encoding=encoding, errors="backslashreplace", newline="")


def inert(cell: Any) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = cell_text(cell)
    return f"'{text}" if FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text
