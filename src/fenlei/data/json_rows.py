"""Tables in JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from fenlei.data.source import Line
from fenlei.data.table import ABSENT, Row, Table, peek
from fenlei.errors import DataError

Record = tuple[int, dict[str, Any]]


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def read_json_lines(name: str, lines: Iterable[Line]) -> Table:
    return table_from_records(name, "JSON Lines", _records(name, lines))


def table_from_records(name: str, form: str, records: Iterable[Record]) -> Table:
    """A key that first appears late in the file adds a column then."""
    head, records = peek(records)
    columns = list(dict.fromkeys(key for _, record in head for key in record))

    def rows() -> Iterator[Row]:
        known = set(columns)
        for line, record in records:
            if not known.issuperset(record):
                columns.extend(key for key in record if key not in known)
                known.update(record)
            yield line, [record.get(column, ABSENT) for column in columns]

    return Table(name, form, columns, True, rows())


def _records(name: str, lines: Iterable[Line]) -> Iterator[Record]:
    remedy = 'Write one object on each line, as in {"text": "...", "label": "..."}.'
    for line, text in lines:
        if not text.strip():
            continue
        try:
            record = json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "too deep or too large")
            raise DataError(f"{name}, line {line}: is not valid JSON ({cause}). {remedy}") from None
        if isinstance(record, str):
            record = {"text": record}
        if not isinstance(record, dict):
            raise DataError(f"{name}, line {line}: is not a JSON object. {remedy}")
        yield line, record
