"""Columns as the lines of a CSV or TSV file: what `write_table` writes, with no step per row."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fenlei.arrays import Floats, offsets_of
from fenlei.tables.writers import FORMULA, inert

_FORMULA_START = re.compile(f"\0{FORMULA.pattern}")


def lines_of(columns: Sequence[list[str] | Floats], delimiter: str) -> bytes:
    """Of two columns or more. An array holds probabilities, which are rounded to six places."""
    fields = [_fields(c, delimiter) if isinstance(c, list) else _decimals(c) for c in columns]
    lines = [*map(delimiter.join, zip(*fields, strict=True)), ""]
    return "\r\n".join(lines).encode(errors="backslashreplace")


def _fields(cells: list[str], delimiter: str) -> list[str]:
    """The few cells that need a change are found by searching all of them at once."""
    joined, marks = "\0".join(["", *cells]), f'{delimiter}"\r\n'
    patterns = [re.compile(f"{mark}[^\0]*") for mark in marks if mark in joined]
    patterns += [_FORMULA_START] * any(sign in joined for sign in "=+-@")
    places = [found.start() for pattern in patterns for found in pattern.finditer(joined)]
    if not places:
        return cells
    starts = offsets_of(np.fromiter(map(len, cells), np.int64, len(cells)) + 1)
    fields, needs_quotes = cells.copy(), re.compile(f"[{marks}]").search
    for row in set((starts.searchsorted(places, "right") - 1).tolist()):
        field = inert(cells[row])
        fields[row] = '"' + field.replace('"', '""') + '"' if needs_quotes(field) else field
    return fields


def _decimals(scores: Floats) -> list[str]:
    """As `str(round(score, 6))`."""
    millionths = np.rint(scores * 1e6).astype(np.int64)
    (heads, tails), (high, low) = _digits(), np.divmod(millionths, 1000)
    texts = heads.take(high, mode="clip") + tails.take(low)
    unusual = np.flatnonzero((low == 0) | (high <= 0) | (high > 999))
    distinct, places = np.unique(millionths[unusual], return_inverse=True)
    texts[unusual] = np.array([str(one / 1e6) for one in distinct.tolist()], object)[places]
    return texts.tolist()


@cache
def _digits() -> tuple[NDArray[Any], NDArray[Any]]:
    heads, tails = zip(*((f"0.{n:03}", f"{n:03}".rstrip("0")) for n in range(1000)), strict=True)
    return np.array(heads, object), np.array(tails, object)
