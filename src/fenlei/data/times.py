"""A column of times as numbers that sort as the times do."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

from fenlei.tables.grid import NUMBER
from fenlei.tables.table import Table, cell_text

_DATE = re.compile(
    r"(\d{1,4})[-/.年] ?(\d{1,2})(?:[-/.月] ?(\d{1,4})日?|月)?"
    r"(?:[ T]*(\d{1,2})[:时](\d{1,2})分?(?::?(\d{1,2})秒?)?)?"
)


def parse_times(table: Table, cells: Sequence[tuple[int, Any]]) -> list[float]:
    """`cells` are lines and values. Dates that end in the year must show whether the day leads."""
    texts = [cell_text(cell).strip() for _, cell in cells]
    late_years = [m for m in map(_DATE.fullmatch, set(texts)) if m and len(m[3] or "") == 4]
    orders = {place for m in late_years for place in (1, 2) if int(m[place]) > 12}
    times = []
    for (line, _), text in zip(cells, texts, strict=True):
        try:
            times.append(_parse(text, next(iter(orders)) if len(orders) == 1 else None))
        except ValueError:
            raise table.fault(
                line,
                f"{text!r} is not a time, or could be read in two ways. Write it as 2024-03-25.",
            ) from None
    return times


def _parse(text: str, day_place: int | None) -> float:
    if NUMBER.fullmatch(text):
        return float(text)
    if match := _DATE.fullmatch(text):
        year, month, day, hour, minute, second = (int(part or 0) for part in match.groups())
        if len(match[1]) != 4:
            if day_place is None or len(match[3] or "") != 4:
                raise ValueError(text)
            year, month, day = day, int(match[3 - day_place]), int(match[day_place])
        moment = datetime.datetime(year, month, day or 1, hour, minute, second)
    else:
        moment = datetime.datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
