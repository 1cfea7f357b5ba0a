"""A copy of a table with columns added, for any command that has something to say of each row."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from fenlei.errors import some, warn
from fenlei.tables.columns import Roles
from fenlei.tables.grid import is_blank
from fenlei.tables.table import Row, Table
from fenlei.tables.writers import Record, write_table

# A row of the table, and its cells in the added columns, by name. It may lack some.
Extended = Iterable[tuple[Row, Record]]


def write_copy(
    output: Path, roles: Roles, added: Mapping[str, Any], rows: Extended, *, prefix: str
) -> None:
    """Write the table of `roles`, whose `rows` these are: all of them, in order.

    `added` is each new column, with a value of its type. From a workbook to a workbook, no cell
    changes, so a new column whose name is taken gets `prefix`. Otherwise it is as `write_rows`.
    """
    table = roles.table
    if table.form.startswith("sheet ") and output.suffix.lower() == ".xlsx":
        from fenlei.tables.sheet_edits import MOST_SHEET_BYTES, add_to_sheet, sheet_part

        if table.sheet and (part := sheet_part(Path(table.name), table.sheet)):
            names = _headings(output, table, added, prefix)
            values = (
                (line, [record.get(name) for name in added])
                for (line, cells), record in rows
                if not is_blank(cells)
            )
            add_to_sheet(Path(table.name), part, output, table.header_line, names, values)
            return
        warn(
            f"{output}: has the values of one sheet, without formats, formulas or macros. To keep "
            f"the whole workbook, first save {table.name} as a plain .xlsx file, whose sheet "
            f"unpacks to no more than {MOST_SHEET_BYTES // 10**6} MB."
        )
    write_rows(output, roles, added, rows)


def write_rows(output: Path, roles: Roles, added: Mapping[str, Any], rows: Extended) -> None:
    """Write any of the table's rows, in any order, as a new table.

    An input column that has the name of an added one gets the prefix `input_`.
    """
    kept = distinct(input_columns(roles), added)

    def records() -> Iterator[Record]:
        names = kept
        for (_, cells), record in rows:
            if len(cells) > len(names):  # JSON may add a key far down
                names = distinct(input_columns(roles), added)
            yield dict(zip(names, cells, strict=False)) | record

    types = dict(zip(kept, roles.table.types, strict=False)) | dict(added)
    write_table(output, [*kept, *added], records(), types)


def distinct(columns: Iterable[str], taken: Collection[str], prefix: str = "input_") -> list[str]:
    """These names, made distinct from each other and from those `taken`, which are lower case."""
    names: list[str] = []
    for name in columns:
        while name in names or name.lower() in taken:
            name = prefix + name
        names.append(name)
    return names


def _headings(output: Path, table: Table, added: Collection[str], prefix: str) -> list[str]:
    names = distinct(added, {name.lower() for name in table.columns}, prefix)
    if changed := {old: new for old, new in zip(added, names, strict=True) if old != new}:
        warn(f"{output}: adds {some(changed.values())}, as the sheet already has {some(changed)}.")
    return names


def input_columns(roles: Roles) -> list[str]:
    if roles.table.is_named:
        return roles.table.columns
    return [
        "text" if roles.text in ([place], []) else f"column_{name}"
        for place, name in enumerate(roles.table.columns)
    ]
