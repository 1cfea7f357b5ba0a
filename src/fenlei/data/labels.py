"""From label cells to labels: one for each text or several, by name or by number in a list."""

import ast
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from fenlei.errors import DataError
from fenlei.tables.source import open_source
from fenlei.tables.table import cell_text
from fenlei.task import Label, names_of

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


# Each list's first number, by the custom of the sets that use that file name.
_FIRST_NUMBER = {"class.txt": 0, "classes.txt": 1}


def class_names(
    folder: Path, labels: set[str], settle: Callable[[], int | None]
) -> tuple[Path, int, dict[str, str]] | None:
    """If the labels are numbers: the list in `folder`, its first number, and each label's name.

    `settle` is asked for the first number where the labels could count from 0 or from 1.
    """
    lists = [path for path in sorted(folder.iterdir()) if path.name.lower() in _FIRST_NUMBER]
    if not (lists and labels and all(label.isdecimal() and len(label) < 10 for label in labels)):
        return None
    path, low, high = lists[0], min(map(int, labels)), max(map(int, labels))
    with open_source(path, None) as source:
        listed = [text.strip() for _, text in source.lines() if text.strip()]
    if labels <= set(listed):
        return None
    if not (fitting := [n for n in (0, 1) if n <= low and high < n + len(listed)]):
        raise DataError(
            f"{path}: names {len(listed)} classes, but the labels beside it run from {low} to "
            f"{high}. List one name per line, or move the file away."
        )
    first = fitting[0] if len(fitting) == 1 else settle()
    first = _FIRST_NUMBER[path.name.lower()] if first is None else first
    return path, first, {label: listed[int(label) - first] for label in labels}
