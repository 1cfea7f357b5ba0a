"""The file of suspects: each with the columns of its input row, so that it can be joined back."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from fenlei.audit.suspects import Suspect
from fenlei.data.dataset import Dataset
from fenlei.errors import DataError, FenleiWarning, warn
from fenlei.tables.columns import assign_roles
from fenlei.tables.copies import distinct, input_columns
from fenlei.tables.opening import TableSource, open_table
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import ABSENT
from fenlei.tables.writers import Record, write_table

_ROLE_SAMPLE_ROWS = 2000
_OWN = list(Suspect.__annotations__)


def write_suspects(
    path: Path,
    doubtful: Sequence[Suspect],
    data: Dataset,
    source: TableSource | None,
    options: ReadOptions,
) -> None:
    """`source` is what `data` was read from, which is read again; None if it is no table."""
    rows = [one.row - 1 for one in doubtful]
    inputs = {} if source is None else _inputs(data, rows, source, options)
    if source is not None and (lost := len(rows) - len(inputs)):
        warn(
            f"{path}: {lost:,} suspects lack the input's other columns, as their rows could not "
            "be found again. Find them by their text, or check a plain file."
        )
    separator = data.label_separator or "|"
    records = [
        {key: separator.join(v) if isinstance(v, list) else v for key, v in vars(one).items()}
        | inputs.get(one.row - 1, {})
        for one in doubtful
    ]
    columns = dict.fromkeys([*_OWN, *(name for record in records for name in record)])
    write_table(path, list(columns), records)


def _inputs(
    data: Dataset, rows: Sequence[int], source: TableSource, options: ReadOptions
) -> dict[int, Record]:
    """The input's cells for these rows of the data, where they can be found."""
    texts = {data.texts[row] for row in rows}
    by_file: dict[Path | None, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, text in enumerate(data.texts):
        if text in texts:
            by_file[_file_of(data, row)][text].append(row)
    found: dict[int, Record] = {}
    for file, copies in by_file.items():
        if file is None and isinstance(source, Path) and not (source.is_file() or source.is_dir()):
            continue  # a pipe can be read only once
        try:
            read = _rows_by_text(file or source, options, copies)
        except DataError:
            continue
        for text, own in copies.items():
            found.update(_paired([(data.place(row)["line"], row) for row in own], read[text]))
    return {row: found[row] for row in rows if row in found}


def _file_of(data: Dataset, row: int) -> Path | None:
    """A row with no line is a whole file of its own, in the folder that the data is named after."""
    place = data.place(row)
    path = Path(place["file"] if place["line"] else data.name)
    return path if path.is_file() or path.is_dir() else None


def _rows_by_text(
    source: TableSource, options: ReadOptions, texts: Mapping[str, object]
) -> dict[str, list[tuple[int, Record]]]:
    found: dict[str, list[tuple[int, Record]]] = defaultdict(list)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FenleiWarning)  # the first reading gave them
        with open_table(source, options, labelled=True) as table:
            rows = list(table.rows)
        if not rows:
            return found
        for _, cells in rows:
            cells += [ABSENT] * (len(table.columns) - len(cells))  # for keys that JSON added late
        sample = rows[:: len(rows) // _ROLE_SAMPLE_ROWS + 1]
        roles = assign_roles(table, sample, options, labelled=True)
    names = distinct(input_columns(roles), _OWN)
    for row in rows:
        if (text := roles.text_of(row)) in texts:
            found[text].append((row[0], dict(zip(names, row[1], strict=False))))
    return found


def _paired(
    own: list[tuple[int | None, int]], read: list[tuple[int, Record]]
) -> Iterator[tuple[int, Record]]:
    """Rows with one text pair off in order; or, where some were set aside, line by line.

    Lines alone would not do, as a JSON file may hold every row on its first.
    """
    for line in [None] if len(own) == len(read) else {line for line, _ in own}:
        rows = [row for at, row in own if line in (None, at)]
        records = [record for at, record in read if line in (None, at)]
        if len(rows) == len(records):
            yield from zip(rows, records, strict=True)
