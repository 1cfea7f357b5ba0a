"""From what a caller gives as data, a path or lists in memory, to labelled datasets."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from fenlei.data.dataset import Dataset, Splits
from fenlei.data.labelled import read_together
from fenlei.data.labels import NO_SEPARATOR
from fenlei.errors import DataError, some
from fenlei.files import StrPath
from fenlei.progress import SILENT, Progress
from fenlei.tables.formats.class_folders import subfolders
from fenlei.tables.options import ReadOptions
from fenlei.tables.source import COMPRESSED_ENDING
from fenlei.task import Task

SAMPLE = "sample"
SAMPLE_FILE = Path(__file__).with_name("sample.tsv")

_SPLIT_WORDS = {
    "train": ("train", "training", "训练集"),
    "dev": ("dev", "val", "valid", "validation", "验证集"),
    "test": ("test", "测试集"),
}
_ENDINGS = "csv|tsv|txt|json|jsonl|ndjson|xlsx|parquet"


def read_splits(path: Path, options: ReadOptions, progress: Progress) -> Splits:
    """A file or class folders are all training data; other folders hold their own splits."""
    if _is_sample(path):
        return _sample(progress)
    files = _split_files(path)
    if not files:
        return Splits(**read_together(path.parent, {"train": path}, options, progress))
    if "train" not in files:
        raise _no_split(path, "train")
    return Splits(**read_together(path, files, options, progress))


def read_held_out(path: Path, options: ReadOptions, progress: Progress) -> Dataset:
    """The rows to score a model on: a file's, or a folder's `test.*`, failing that its `dev.*`."""
    if _is_sample(path):
        test = _sample(progress).test
        assert test is not None
        return test
    files = _split_files(path)
    if files.keys() == {"train"}:
        raise _no_split(path, "test")
    return read_file(files.get("test") or files.get("dev") or path, options, progress)


def read_file(path: Path, options: ReadOptions, progress: Progress) -> Dataset:
    def first_class() -> int | None:
        """As in training; or, for a model that does not say, as in the train file beside it."""
        if options.first_class is None:
            with suppress(DataError):
                if "train" in (files := _split_files(path.parent)):
                    return read_together(path.parent, files, options, SILENT)["train"].first_class
        return options.first_class

    return read_together(path.parent, {"only": path}, options, progress, first_class)["only"]


def _split_files(folder: Path) -> dict[str, Path]:
    """Empty for a file, and for class folders."""
    if not folder.is_dir():
        return {}
    files = {}
    paths = sorted(folder.iterdir())
    for split, words in _SPLIT_WORDS.items():
        word = f"(?:{'|'.join(words)})"
        exact = rf"{word}(?:\.(?:{_ENDINGS}))?"
        loose = rf"[^.~].*[._-]{word}(?:\.(?:{_ENDINGS}))?|{word}[._-].*\.(?:{_ENDINGS})"
        found = _matching(paths, exact) or _matching([p for p in paths if p.is_file()], loose)
        if len(found) > 1:
            raise DataError(
                f"{folder}: {some(path.name for path in found)} could each be the {split} split. "
                "Keep one of them there, or give a file in place of the folder."
            )
        if found and (found[0].is_file() or subfolders(found[0])):  # a class may be named "train"
            files[split] = found[0]
    if not files and not subfolders(folder):
        raise _no_split(folder, "train")
    return files


def _matching(paths: list[Path], name: str) -> list[Path]:
    return [path for path in paths if re.match(f"(?:{name}){COMPRESSED_ENDING}", path.name.lower())]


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
    data = replace(read_file(SAMPLE_FILE, ReadOptions(), SILENT), name=SAMPLE)
    progress.note(
        f"sample: {len(data)} model-written, model-labelled headlines. They are easy, so their "
        "scores say nothing of real data."
    )
    rows = range(len(data))
    return Splits(data.take(row for row in rows if row % 5), test=data.take(rows[::5]))


Data = StrPath | Dataset | tuple[Iterable[str], Iterable[object]]


def as_splits(data: Data | Splits, options: ReadOptions, progress: Progress) -> Splits:
    if isinstance(data, str | os.PathLike):
        return read_splits(Path(data), options, progress)
    return data if isinstance(data, Splits) else Splits(as_dataset(data, options, progress))


def as_dataset(data: Data, options: ReadOptions, progress: Progress) -> Dataset:
    if isinstance(data, str | os.PathLike):
        return read_held_out(Path(data), options, progress)
    if not isinstance(data, Dataset):
        if not isinstance(data, tuple) or len(data) != 2:
            raise DataError("Data is a path, or a tuple (texts, labels) of two lists.")
        data = Dataset.from_pairs(*data)
    if not len(data):
        raise DataError("The data has no rows. Give some texts and their labels.")
    return data


def reading_like(first: Any, task: Task, options: ReadOptions) -> ReadOptions:
    """Where the options are silent, read as `first` was: a dataset, or a model's record of one."""
    usual = NO_SEPARATOR if task.is_exclusive else first.label_separator
    return replace(
        options,
        usual_text=first.text_columns,
        is_multilabel=not task.is_exclusive,
        label_separator=options.label_separator or usual,
        first_class=first.first_class,
    )


def with_held_out(
    splits: Splits, options: ReadOptions, progress: Progress, **given: Data | None
) -> Splits:
    """`given` is by split, and replaces the data's own."""
    options = reading_like(splits.train, splits.train.task, options)
    parts = {name: data for name, data in given.items() if data is not None}
    return replace(splits, **{name: as_dataset(parts[name], options, progress) for name in parts})
