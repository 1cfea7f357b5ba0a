"""Writing rows out, so that users' text stays text in whatever opens the file."""

import csv
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from fenlei.data.grid import NUMBER
from fenlei.data.table import ABSENT, cell_text
from fenlei.errors import SettingsError
from fenlei.files import staged_file

Record = dict[str, Any]

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_JSON_LINES = (".jsonl", ".ndjson", ".json")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def check_output(path: Path) -> None:
    if path.suffix.lower() not in (*_DELIMITERS, *_JSON_LINES):
        raise SettingsError(
            f"{path}: the ending names no format that can be written. End it in "
            f"{', '.join((*_DELIMITERS, *_JSON_LINES))}."
        )


def write_table(path: Path, columns: Sequence[str], records: Iterable[Record]) -> None:
    """Write in the format that the ending names. The file appears only when complete."""
    check_output(path)
    suffix = path.suffix.lower()
    if suffix in _JSON_LINES:
        write_json_lines(path, records)
        return
    # Excel takes a CSV for UTF-8 only if it starts with a byte-order mark.
    encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"
    with staged_file(path) as staged, _open(staged, encoding) as file:
        writer = csv.writer(file, delimiter=_DELIMITERS[suffix])
        writer.writerow(map(_inert, columns))
        writer.writerows([_inert(record.get(name)) for name in columns] for record in records)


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


def _inert(cell: Any) -> str:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    text = cell_text(cell)
    return f"'{text}" if _FORMULA.match(text) and not NUMBER.fullmatch(text) else text
