"""A folder for each label, holding a file for each text."""

from collections.abc import Iterator
from pathlib import Path

from fenlei.errors import DataError, some, warn
from fenlei.files import is_litter
from fenlei.tables import limits
from fenlei.tables.source import open_source
from fenlei.tables.table import Row, Table

FORM = "class folders"


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_litter(path.name))


def read_class_folders(folder: Path, encoding: str | None) -> Table:
    # An archive often unpacks into one more folder than it needs.
    while len(classes := subfolders(folder)) == 1 and subfolders(classes[0]):
        folder = classes[0]
    if not classes:
        raise DataError(f"{folder}: is a folder with no class folders in it. Give a file.")
    if loose := [p.name for p in sorted(folder.iterdir()) if p.is_file() and not is_litter(p.name)]:
        warn(f"{folder}: only its folders are read, and not {some(loose)}.")

    def rows() -> Iterator[Row]:
        number = 0
        for home in classes:
            for path in sorted(home.rglob("*")):
                parts = path.relative_to(folder).parts
                if path.is_file() and not any(map(is_litter, parts)):
                    number += 1
                    yield number, ["/".join(parts), _read(path, encoding), home.name]

    return Table(str(folder), FORM, ["file", "text", "label"], True, rows())


def _read(path: Path, encoding: str | None) -> str:
    with open_source(path, encoding) as source:
        text = source.read(limits.RECORD_CHARACTERS + 1)
    if len(text) > limits.RECORD_CHARACTERS:
        raise limits.record_too_long(str(path), 1)
    return text.removeprefix("\ufeff").replace("\0", "")
