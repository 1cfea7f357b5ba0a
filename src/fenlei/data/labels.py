"""From label cells to labels: one for each text, or several."""

import ast
import re
from collections.abc import Collection, Iterable
from typing import Any

from fenlei.data.dataset import Label, names_of
from fenlei.data.table import cell_text

NO_SEPARATOR = "none"
_SEPARATORS = ("|", ";", ",", "；", "，", "、", "｜")
_WRITTEN_LIST = re.compile(r"""\[\s*(?:(?:'[^']*'|"[^"]*"|\d+)\s*,?\s*){0,200}\]""")


def label_of(cell: Any) -> Label:
    """A list is a row's labels, as is the text that pandas writes for one."""
    if isinstance(cell, str):
        cell = cell.strip()
        if not (cell.startswith("[") and _WRITTEN_LIST.fullmatch(cell)):
            return cell
        try:
            cell = ast.literal_eval(cell)
        except (SyntaxError, ValueError):
            return cell
    return _label_set(map(cell_text, cell)) if isinstance(cell, list) else cell_text(cell).strip()


def find_separator(cells: Collection[Label]) -> str | None:
    """The mark that joins labels, if one does. `cells` are the distinct ones.

    It does if its parts also stand alone, or recombine; `Health, Fitness` does neither. A bar needs
    only to be absent from some rows, which sets it apart from a path such as `news|sport`.
    """
    whole = {cell for cell in cells if isinstance(cell, str) and cell}
    for mark in _SEPARATORS:
        joined = [cell for cell in whole if mark in cell]
        parts = {part for cell in joined for part in split(cell, mark)}
        recur = len(parts & whole) >= max(2, len(parts) / 2) or len(parts) < len(joined)
        if joined and (recur or (mark == "|" and len(joined) < len(whole))):
            return mark
    return None


def split(cell: Label, separator: str | None) -> tuple[str, ...]:
    if isinstance(cell, str) and separator:
        return _label_set(cell.split(separator))
    return _label_set(names_of(cell))


def _label_set(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name.strip() for name in names} - {""}))
