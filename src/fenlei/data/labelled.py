"""From tables to datasets. Files that belong together are read together, so that they agree."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path

from fenlei.data.dataset import BROKEN_LABEL, Dataset, is_broken
from fenlei.data.labels import NO_SEPARATOR, class_names, find_separator, label_of, split
from fenlei.data.times import parse_times
from fenlei.errors import DataError
from fenlei.progress import Progress
from fenlei.tables import limits
from fenlei.tables.columns import assign_roles, find_column
from fenlei.tables.formats import class_folders
from fenlei.tables.grid import is_blank
from fenlei.tables.opening import open_table
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import ABSENT, Row, Table, cell_text
from fenlei.task import Label, names_of

_ROLE_SAMPLE_ROWS = 2000
_NO_LABEL = "has no label. Add one, after the column separator, or remove the row."


def read_together(
    folder: Path,
    files: Mapping[str, Path],
    options: ReadOptions,
    progress: Progress,
    settle: Callable[[], int | None] = lambda: None,
) -> dict[str, Dataset]:
    """`files` are by split. Only train is ever divided, so only it needs groups or times."""
    plain = replace(options, group_column=None, time_column=None)
    raw = {name: _read(path, options if name == "train" else plain) for name, path in files.items()}
    cells = set(chain.from_iterable(data.labels for data in raw.values()))
    separator = options.label_separator or find_separator(cells)
    separator = None if separator == NO_SEPARATOR else separator
    is_multilabel = (
        options.is_multilabel or bool(separator) or any(len(names_of(c)) != 1 for c in cells)
    )
    parts = {cell: split(cell, separator) for cell in cells}
    listed = class_names(folder, set(chain.from_iterable(parts.values())), settle)
    if listed:
        parts = {cell: tuple(sorted({listed[2][name] for name in parts[cell]})) for cell in parts}
    labels: dict[Label, Label] = {c: p if is_multilabel else "".join(p) for c, p in parts.items()}
    broken = {cell for cell in cells if any(map(is_broken, parts[cell]))}
    datasets = {}
    for name, data in raw.items():
        if broken and (rows := [row for row, cell in enumerate(data.labels) if cell in broken]):
            raise DataError(f"{data.name}, line {data.places[rows[0]]}: {BROKEN_LABEL}")
        data = replace(data, labels=[labels[cell] for cell in data.labels]).without_blanks()
        remarks = [f"{len(data):,} rows", data.reading]
        if data.unlabeled:
            remarks.append(f"{len(data.unlabeled):,} more rows have no label, and are set aside")
        if is_multilabel:
            remarks.append(
                "several labels per text" + (f", split by {separator!r}" if separator else "")
            )
        if listed:
            remarks.append(f"label names from {listed[0].name}")
        datasets[name] = replace(
            data,
            label_separator=separator,
            first_class=listed[1] if listed else None,
            reading="; ".join(remarks),
        )
        progress.note(f"{data.name}: {datasets[name].reading}")
    return datasets


def _read(path: Path, options: ReadOptions) -> Dataset:
    """With each label still as its cell had it."""
    with open_table(path, options, labelled=True) as table:
        rows = _all_rows(table)
    roles = assign_roles(table, rows[:: len(rows) // _ROLE_SAMPLE_ROWS + 1], options, labelled=True)
    assert roles.label is not None
    labels = []
    for line, cells in rows:
        if cells[roles.label] is ABSENT or isinstance(cells[roles.label], dict):
            raise table.fault(line, _NO_LABEL)
        labels.append(label_of(cells[roles.label]))
    is_folders = table.form == class_folders.FORM
    data = Dataset(
        list(map(roles.text_of, rows)),
        labels,
        table.name,
        tuple(table.columns[place] for place in roles.text) if table.is_named else (),
        reading=table.form if is_folders else roles.describe(),
        places=[cells[0] if is_folders else line for line, cells in rows],
    )
    if options.group_column:
        place = find_column(table, options.group_column, "`group_column=`")
        data = replace(data, groups=[cell_text(cells[place]).strip() for _, cells in rows])
    if options.time_column:
        place = find_column(table, options.time_column, "`time_column=`")
        data = replace(
            data, times=parse_times(table, [(line, cells[place]) for line, cells in rows])
        )
    return data


def _all_rows(table: Table) -> list[Row]:
    rows, total = [], 0
    for line, cells in table.rows:
        size = sum([len(cell) for cell in cells if type(cell) is str])
        total += size
        if size > limits.RECORD_CHARACTERS:
            raise limits.record_too_long(table.name, line)
        if total > limits.TRAINING_CHARACTERS:
            raise table.fault(
                line,
                f"past the limit of {limits.TRAINING_CHARACTERS:,} characters of labelled data. "
                "Use a sample of the rows.",
            )
        if not is_blank(cells):
            rows.append((line, cells))
    if not rows:
        raise DataError(f"{table.name}: has no rows. Give a file with a text and a label on each.")
    for _, cells in rows[: len(rows) if len(rows[0][1]) < len(table.columns) else 0]:
        cells += [ABSENT] * (len(table.columns) - len(cells))  # for keys that JSON added late
    return rows
