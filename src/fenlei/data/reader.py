"""From what a user names as DATA to labelled datasets."""

import re
from dataclasses import replace
from pathlib import Path

from fenlei.data.class_names import class_names
from fenlei.data.columns import assign_roles
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.formats import open_table
from fenlei.data.options import ReadOptions
from fenlei.data.source import COMPRESSED_ENDING
from fenlei.data.table import cell_text
from fenlei.errors import DataError, some
from fenlei.progress import Progress

SAMPLE = "sample"
SAMPLE_FILE = Path(__file__).with_name("sample.tsv")

_SPLIT_WORDS = {
    "train": ("train", "training"),
    "dev": ("dev", "val", "valid", "validation"),
    "test": ("test",),
}
_SPLIT_FILE = re.compile(
    r"(?:[^.~].*[._-])?([a-z]+)\.(?:[ct]sv|txt|jsonl?|ndjson)" + COMPRESSED_ENDING
)
_ROLE_SAMPLE_ROWS = 2000


def read_splits(path: Path, options: ReadOptions, progress: Progress) -> Splits:
    """A file is all training data; a folder holds `train.*`, and perhaps `dev.*` and `test.*`."""
    if _is_sample(path):
        return _sample(progress)
    if not path.is_dir():
        return Splits(read_file(path, options, progress))
    files = _split_files(path)
    if "train" not in files:
        raise _no_split(path, "train")
    return Splits(**_read_files(path, files, options, progress))


def read_held_out(path: Path, options: ReadOptions, progress: Progress) -> Dataset:
    """The rows to score a model on: a file's, or a folder's `test.*`, failing that its `dev.*`."""
    if _is_sample(path):
        test = _sample(progress).test
        assert test is not None
        return test
    if not path.is_dir():
        return read_file(path, options, progress)
    files = _split_files(path)
    if not (found := files.get("test") or files.get("dev")):
        raise _no_split(path, "test")
    return read_file(found, options, progress)


def read_file(path: Path, options: ReadOptions, progress: Progress) -> Dataset:
    return _read_files(path.parent, {"only": path}, options, progress)["only"]


def _read_files(
    folder: Path, files: dict[str, Path], options: ReadOptions, progress: Progress
) -> dict[str, Dataset]:
    """Files that share a list of class names are numbered together, so that they agree."""
    datasets = {split: _read_rows(path, options, progress) for split, path in files.items()}
    listed = class_names(folder, {label for data in datasets.values() for label in data.labels})
    if listed is None:
        return datasets
    path, names = listed
    progress.note(f"Label names from {path}")
    return {
        split: replace(data, labels=[names[label] for label in data.labels])
        for split, data in datasets.items()
    }


def _read_rows(path: Path, options: ReadOptions, progress: Progress) -> Dataset:
    with open_table(path, options, labelled=True) as (table, _):
        rows = list(table.rows)
    if not any(cell_text(cell).strip() for _, cells in rows for cell in cells):
        raise DataError(f"{table.name}: has no rows. Give a file with a text and a label on each.")
    roles = assign_roles(table, rows[:: len(rows) // _ROLE_SAMPLE_ROWS + 1], options, labelled=True)
    assert roles.label is not None
    texts, labels = [], []
    for line, cells in rows:
        cell = cells[roles.label] if roles.label < len(cells) else None
        label = cell_text(cell).strip()
        if not label or isinstance(cell, list | dict):
            raise table.fault(
                line, "has no label. Add one, after the column separator, or remove the row."
            )
        texts.append(roles.text_of((line, cells)))
        labels.append(label)
    progress.note(f"{table.name}: {len(rows):,} rows; {roles.describe()}")
    text_columns = tuple(table.columns[place] for place in roles.text) if table.is_named else ()
    return Dataset(texts, labels, table.name, text_columns)


def _split_files(folder: Path) -> dict[str, Path]:
    files = {}
    for split, words in _SPLIT_WORDS.items():
        found = [
            path
            for path in sorted(folder.iterdir())
            if (match := _SPLIT_FILE.fullmatch(path.name.lower())) and match[1] in words
        ]
        found = [path for path in found if path.name.lower().split(".")[0] in words] or found
        if len(found) > 1:
            raise DataError(
                f"{folder}: {some(path.name for path in found)} could each be the {split} split. "
                "Keep one of them there, or give a file in place of the folder."
            )
        if found:
            files[split] = found[0]
    return files


def _no_split(folder: Path, split: str) -> DataError:
    found = some(sorted(path.name for path in folder.iterdir())) or "nothing"
    return DataError(
        f"{folder}: has no {split} file, such as {split}.csv; it holds {found}. "
        "Rename the file, or give it in place of the folder."
    )


def _is_sample(path: Path) -> bool:
    return str(path) == SAMPLE and not path.exists()


def _sample(progress: Progress) -> Splits:
    """Every fifth row is the test split."""
    data = replace(_read_rows(SAMPLE_FILE, ReadOptions(), Progress()), name=SAMPLE)
    progress.note(
        f"sample: {len(data)} model-written, model-labelled headlines. They are easy, so their "
        "scores say nothing of real data."
    )
    rows = range(len(data))
    return Splits(data.take(row for row in rows if row % 5), test=data.take(rows[::5]))
