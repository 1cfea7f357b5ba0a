"""Excel's older format, `.xls`."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd

from fenlei.errors import DataError
from fenlei.tables.archives import AnyPath, seekable
from fenlei.tables.formats.sheets import SheetRow, choose_sheet, table_from_sheet
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import Table


def read_old_workbook(path: AnyPath, options: ReadOptions) -> Table:
    with seekable(path) as file:
        content = file.read()
    try:
        book = xlrd.open_workbook(
            file_contents=content,
            logfile=io.StringIO(),
            encoding_override=options.encoding,
            formatting_info=True,  # which holds the merged cells
            ragged_rows=True,
        )
        visible = {sheet.name: not sheet.visibility for sheet in book.sheets()}
        book.sheet_by_index(0)
    except Exception as error:  # xlrd raises whatever its parsing runs into
        raise DataError(
            f"{path}: is a damaged or password-protected workbook, or another kind of Office file "
            f"such as .doc ({error}). Save it as .xlsx or CSV, without a password."
        ) from None

    def rows(title: str) -> Iterator[SheetRow]:
        for line, cells in enumerate(book.sheet_by_name(title).get_rows(), start=1):
            yield line, {c: _value(x, book.datemode) for c, x in enumerate(cells) if x.value != ""}

    title = choose_sheet(str(path), visible, rows, options.sheet)
    merged = book.sheet_by_name(title).merged_cells
    merges = {(top + 1, left): bottom for top, bottom, left, _ in merged}
    return table_from_sheet(str(path), f"sheet {title!r}", rows(title), merges, options)


def _value(cell: Any, datemode: int) -> Any:
    if cell.ctype == xlrd.XL_CELL_DATE and 0 <= cell.value < 2_900_000:  # before the year 9999
        moment = xlrd.xldate_as_datetime(cell.value, datemode)
        return moment.time() if cell.value < 1 else moment
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code.get(cell.value)
    is_whole = isinstance(cell.value, float) and cell.value.is_integer()
    return int(cell.value) if is_whole else cell.value
