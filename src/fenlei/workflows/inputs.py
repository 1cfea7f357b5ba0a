"""The forms in which the API takes models and labelled data."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict

from fenlei.bundle.manifest import DataRecord
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.labels import NO_SEPARATOR
from fenlei.data.reader import read_held_out, read_splits
from fenlei.errors import DataError
from fenlei.files import StrPath
from fenlei.inference.model import Model, load
from fenlei.progress import Progress
from fenlei.tables.options import ReadOptions

Data = StrPath | Dataset | tuple[Iterable[str], Iterable[object]]


class Reading(TypedDict, total=False):
    """The fields of `ReadOptions`, as keyword arguments."""

    text_columns: Sequence[str]
    label_column: str | None
    label_separator: str | None
    sheet: str | None
    encoding: str | None
    delimiter: str | None
    header: bool | None


def as_model(model: Model | StrPath, threads: int | None = None) -> Model:
    return model if isinstance(model, Model) else load(model, threads=threads)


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


def reading_as(model: Model, options: ReadOptions) -> ReadOptions:
    """Where the options are silent, read data as the model's training data was read."""
    return _following(model.manifest.data, model.is_multilabel, options)


def reading_like(data: Dataset, options: ReadOptions) -> ReadOptions:
    return _following(data, data.is_multilabel, options)


def _following(
    first: Dataset | DataRecord, is_multilabel: bool, options: ReadOptions
) -> ReadOptions:
    usual = first.label_separator if is_multilabel else NO_SEPARATOR
    return replace(
        options,
        usual_text=first.text_columns,
        is_multilabel=is_multilabel,
        label_separator=options.label_separator or usual,
    )
