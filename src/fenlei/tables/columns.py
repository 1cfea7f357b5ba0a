"""Which columns are the text and which the label: by flag, then by name, then by content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from fenlei.errors import DataError, suggest
from fenlei.tables import names
from fenlei.tables.grid import NUMBER
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import ABSENT, Row, Table, cell_text

_NOT_PROSE = re.compile(r"\w+://\S+|[\d\s/:.,+T年月日时分秒-]+|[^,\s]{1,20}(,[^,\s]{1,20})+")


@dataclass(frozen=True)
class Roles:
    table: Table
    text: list[int]
    label: int | None = None

    def text_of(self, row: Row) -> str:
        """The text columns, joined by a space."""
        if len(self.text) == 1:
            return self._text_cell(row, self.text[0])
        return " ".join(filter(None, (self._text_cell(row, place) for place in self.text)))

    def describe(self) -> str:
        table = self.table
        parts = [", ".join([table.form, *table.remarks])]
        if len(table.columns) > 1:
            parts.append("text from " + " + ".join(_called(table, place) for place in self.text))
        if self.label is not None:
            parts.append(f"label from {_called(table, self.label)}")
        return "; ".join(parts)

    def _text_cell(self, row: Row, place: int) -> str:
        cell = row[1][place]
        if isinstance(cell, str):
            return cell
        if isinstance(cell, list | dict) or (cell is ABSENT and place == self.text[0]):
            raise self.table.fault(
                row[0],
                f"has no text in {_called(self.table, place)}. Give the row one (it may be empty), "
                "or name another `text_columns=`.",
            )
        return cell_text(cell)


def assign_roles(
    table: Table, sample: Sequence[Row], options: ReadOptions, *, labelled: bool
) -> Roles:
    """`sample` is rows of the table, the more widely spread the better."""
    columns = [_Column(table, sample, place) for place in range(len(table.columns))]
    text = [find_column(table, name, "`text_columns=`") for name in options.text_columns]
    label = None
    if options.label_column and labelled:
        label = find_column(table, options.label_column, "`label_column=`")

    aside = [
        find_column(table, name, flag)
        for name, flag in (
            (options.group_column, "`group_column=`"),
            (options.time_column, "`time_column=`"),
        )
        if name
    ]

    def free() -> list[_Column]:
        return [column for column in columns if column.place not in (*text, *aside, label)]

    if not text and table.is_named and set(options.usual_text) <= set(table.columns):
        text = [table.columns.index(name) for name in options.usual_text]
    text = text or _text_by_name(free())
    if label is None:
        label = _named(free(), names.LABEL) if len(columns) > 1 else None
    text = text or _text_by_content(table, free(), columns)
    if not labelled:
        return Roles(table, text)
    if label in text:
        raise DataError(f"{table.name}: one column is both text and label. Name different ones.")
    return Roles(table, text, _label_by_content(table, free(), columns) if label is None else label)


def find_column(table: Table, name: str, flag: str) -> int:
    for spelled in (table.columns, list(map(names.key, table.columns))):
        for wanted in (name, names.key(name)):
            if spelled.count(wanted) == 1:
                return spelled.index(wanted)
    if name.isdecimal() and len(name) < 10 and 1 <= int(name) <= len(table.columns):
        return int(name) - 1
    raise DataError(
        f"{table.name}: no single column is named {name!r}, as {flag} asks. "
        + suggest(name, table.columns)
    )


class _Column:
    def __init__(self, table: Table, sample: Sequence[Row], place: int) -> None:
        self.place = place
        self.called = _called(table, place)
        self.key = names.key(table.columns[place]) if table.is_named else ""
        self.cells = [
            cell_text(cells[place]).strip() if place < len(cells) else "" for _, cells in sample
        ]
        self.values = list(filter(None, self.cells))
        self.distinct = len(set(self.values))
        self.is_numeric = all(NUMBER.fullmatch(value) for value in self.values)
        self.size = mean(len(cell.encode(errors="replace")) for cell in self.cells or [""])

    @property
    def is_prose(self) -> bool:
        worded = [
            v for v in self.values if (" " in v or not v.isascii()) and not _NOT_PROSE.fullmatch(v)
        ]
        return self.size >= 15 and min(len(worded), self.distinct) > 0.6 * len(self.values)

    def renames(self, other: "_Column") -> bool:
        """Whether the two columns sort the rows into the same groups, as a code and its name do."""
        return (
            len(set(zip(self.cells, other.cells, strict=True))) == self.distinct == other.distinct
        )


def _called(table: Table, place: int) -> str:
    return repr(table.columns[place]) if table.is_named else f"column {place + 1}"


def _named(columns: list[_Column], wanted: Sequence[str]) -> int | None:
    """The best-named column. An empty one serves only where no filled one has such a name."""
    found = [column for name in wanted for column in columns if column.key == name]
    return max(found, key=lambda column: bool(column.values)).place if found else None


def _text_by_name(columns: list[_Column]) -> list[int]:
    title, text = _named(columns, names.TITLE), _named(columns, (*names.TEXT, *names.BODY))
    return [place for place in (title, text) if place is not None]


def _text_by_content(table: Table, free: list[_Column], columns: list[_Column]) -> list[int]:
    if len(columns) == 1 and free:
        return [0]
    worded = [c for c in free if not c.is_numeric and c.key not in names.OTHER]
    prose = [column for column in worded if column.is_prose]
    if not worded or (len(prose) > 1 and table.is_named):
        raise _unclear(table, columns, "cannot tell which column is the text", "`text_columns=`")
    if prose:  # without a header: a title and a body
        return [column.place for column in prose]
    return [max(worded, key=lambda column: (column.distinct, column.size)).place]


def _label_by_content(table: Table, free: list[_Column], columns: list[_Column]) -> int:
    able = [column for column in free if column.values and column.key not in names.OTHER]
    if len(able) > 1 or any(column.is_prose for column in able):
        able = [column for column in able if column.distinct <= max(2, len(column.values) / 2)]
    if len(able) > 1:
        able = [column for column in able if column.distinct > 1] or able
    if not able:
        raise _unclear(
            table, columns, "the labels are missing: no column holds them", "`label_column=`"
        )
    best = min(able, key=lambda column: column.is_numeric)
    if not all(best.renames(column) for column in able if column is not best):
        raise _unclear(table, columns, "several columns could be the label", "`label_column=`")
    return best.place


def _unclear(table: Table, columns: list[_Column], cause: str, flag: str) -> DataError:
    found = "; ".join(f"{c.called} ({(c.values or [''])[0][:20]!r})" for c in columns[:20])
    remedy = f"Name the column with {flag}."
    if len(columns) == 1:
        remedy = "Put a label beside each text, after a tab or a comma, or name the `delimiter=`."
    return DataError(f"{table.name}: {cause}. Found: {found}. {remedy}")
