"""Excel workbooks, read and written a row at a time."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import WorkSheetParser

from fenlei.errors import DataError, FenleiError
from fenlei.tables import limits
from fenlei.tables.archives import AnyPath, check_archive, seekable
from fenlei.tables.formats.sheets import Merges, SheetRow, choose_sheet, table_from_sheet
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import ABSENT, Table, cell_text

_MOST_ROWS, _MOST_CELL_CHARACTERS = limits.SHEET_ROWS, 32_767  # Excel's own
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)["']""")
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


@contextmanager
def open_workbook(path: AnyPath, options: ReadOptions) -> Iterator[Table]:
    with ExitStack() as stack:
        with _explained(path):
            file = stack.enter_context(seekable(path))
            with zipfile.ZipFile(file) as archive:
                check_archive(path, archive)
                if "[Content_Types].xml" not in archive.namelist():
                    raise DataError(f"{path}: is an archive inside an archive. Unpack it first.")
            book = stack.enter_context(closing(openpyxl.load_workbook(file, read_only=True)))
            visible = {sheet.title: sheet.sheet_state == "visible" for sheet in book.worksheets}
            title = choose_sheet(str(path), visible, lambda t: _rows(path, book[t]), options.sheet)
            merges = _merges(book[title])
        rows = _rows(path, book[title])
        table = table_from_sheet(str(path), f"sheet {title!r}", rows, merges, options)
        table.sheet = title if isinstance(path, Path) else None
        yield table


def _rows(path: AnyPath, sheet: Any) -> Iterator[SheetRow]:
    """Formulas' stored results are read in a second pass, opened at the first formula."""
    results = None
    with _explained(path):
        for count, (line, cells) in enumerate(_parse(sheet, results=False)):
            if line > limits.SHEET_ROWS:
                raise DataError(
                    f"{path}: has a row numbered {line:,}, past Excel's limit of "
                    f"{limits.SHEET_ROWS:,} rows. Save it again as .xlsx or CSV."
                )
            if results is None and any(cell["data_type"] == "f" for cell in cells):
                results = islice(_parse(sheet, results=True), count, None)
            values = {}
            for cell, stored in zip(cells, next(results)[1] if results else cells, strict=True):
                # With no result stored, the formula's own text stands.
                value = cell["value"] if stored["value"] is None else stored["value"]
                if value is not None:
                    values[cell["column"] - 1] = unescape(value) if type(value) is str else value
            yield line, values


def _parse(sheet: Any, *, results: bool) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Only the cells that are stored. `iter_rows` would make every empty one up to the farthest."""
    book = sheet.parent
    with sheet._get_source() as xml:
        yield from WorkSheetParser(
            xml,
            sheet._shared_strings,
            data_only=results,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        ).parse()


def _merges(sheet: Any) -> Merges:
    """They are listed after the last row, and a search gets there far sooner than the parser."""
    merges, tail = {}, b""
    with sheet._get_source() as xml:
        while chunk := xml.read(1 << 20):
            for column, top, bottom in _MERGE.findall(tail + chunk):
                merges[int(top), column_index_from_string(column.decode()) - 1] = int(bottom)
            tail = chunk[-200:]
    return merges


@contextmanager
def _explained(path: AnyPath) -> Iterator[None]:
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
