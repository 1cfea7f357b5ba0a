"""Excel workbooks, read and written a row at a time."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.escape import unescape

from fenlei.errors import DataError, FenleiError, some, suggest, warn
from fenlei.tables import limits
from fenlei.tables.grid import is_blank, table_from_grid
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import ABSENT, Row, Table, cell_text, peek

_MOST_ROWS, _MOST_CELL_CHARACTERS = 1_048_576, 32_767  # Excel's own
_TABLE_ROWS = 60
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@contextmanager
def open_workbook(path: Path, options: ReadOptions) -> Iterator[Table]:
    with ExitStack() as stack:

        def sheets(*, values: bool) -> dict[str, Any]:
            file = stack.enter_context(path.open("rb"))
            book = openpyxl.load_workbook(file, read_only=True, data_only=values)
            stack.enter_context(closing(book))
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
            return {sheet.title: sheet for sheet in book.worksheets}

        def rows(sheet: Any) -> Iterator[Row]:
            """Formulas' stored results are read in a second pass, opened at the first formula."""
            results = None
            with _explained(path):
                for line, cells in enumerate(sheet.iter_rows(), start=1):
                    stored = next(results) if results else ()
                    if results is None and any(cell.data_type == "f" for cell in cells):
                        results = sheets(values=True)[sheet.title].iter_rows(line, values_only=True)
                        stored = next(results)
                    yield line, [_value(cell, stored[i : i + 1]) for i, cell in enumerate(cells)]

        with _explained(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            limits.check_unpacking(str(path), path.stat().st_size, size)
            limits.check_unpacked_size(str(path), size)
            sheet = _choose_sheet(path, sheets(values=False), options.sheet)
        table = table_from_grid(str(path), f"sheet {sheet.title!r}", _evened(rows(sheet)), options)
        table.sheet = sheet.title
        yield table


def _value(cell: Any, stored: Sequence[Any]) -> Any:
    value = cell.value
    if cell.data_type == "f" and stored and stored[0] is not None:
        value = stored[0]  # with none stored, the formula's own text stands
    return unescape(value) if isinstance(value, str) else value


def _choose_sheet(path: Path, sheets: dict[str, Any], wanted: str | None) -> Any:
    if wanted is not None:
        if wanted not in sheets:
            raise DataError(f"{path}: has no sheet {wanted!r}. {suggest(wanted, sheets)}")
        return sheets[wanted]
    sizes = {
        name: sum(
            not is_blank(row) for row in sheet.iter_rows(max_row=_TABLE_ROWS, values_only=True)
        )
        for name, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    chosen = max(sizes, key=lambda name: min(sizes[name], _TABLE_ROWS // 2))  # not a cover sheet
    if others := [name for name in sizes if sizes[name] and name != chosen]:
        warn(f"{path}: reading sheet {chosen!r} and not {some(others)}. Choose with `sheet=`.")
    return sheets[chosen]


def _evened(rows: Iterator[Row]) -> Iterator[Row]:
    """A sheet does not store empty cells, and may store empty rows far past its data."""
    head, rows = peek(rows)
    width = max(
        (i + 1 for _, cells in head for i, cell in enumerate(cells) if cell is not None), default=1
    )
    last = 0
    for line, cells in rows:
        if not is_blank(cells):
            yield from ((blank, [None]) for blank in range(last + 1, line) if last)
            last = line
            yield line, (cells + [None] * width)[: width if is_blank(cells[width:]) else len(cells)]


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles that we do not read
        yield
    except (FenleiError, OSError):
        raise
    except Exception as error:  # those of zip, XML and openpyxl's own schema
        raise DataError(
            f"{path}: cannot be read as a workbook ({error}). Save it again as .xlsx or CSV."
        ) from None


def write_workbook(path: Path, name: str, rows: Iterable[Sequence[Any]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        for count, row in enumerate(rows, start=1):
            cells = [_cell(sheet, value) for value in row]
            if count > _MOST_ROWS or any(
                len(cell_text(value)) > _MOST_CELL_CHARACTERS for value in row
            ):
                raise DataError(
                    f"{name}, row {count:,}: past Excel's limits of {_MOST_ROWS:,} rows and "
                    f"{_MOST_CELL_CHARACTERS:,} characters in a cell. Write .csv or .parquet."
                )
            sheet.append(cells)
    finally:
        book.save(path)  # which also removes openpyxl's temporary file


def _cell(sheet: Any, value: Any) -> Any:
    if value is None or value is ABSENT:
        return None
    is_exact_number = isinstance(value, int | float) and abs(value) < 10**15
    if is_exact_number or (isinstance(value, datetime.date) and not getattr(value, "tzinfo", None)):
        return value
    cell = WriteOnlyCell(
        sheet, _UNWRITABLE.sub(lambda odd: f"_x{ord(odd[0]):04X}_", cell_text(value))
    )
    cell.data_type = "s"  # never a formula
    return cell
