"""Labelled texts in memory."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from fenlei.errors import DataError
from fenlei.task import Label, Task, names_of, task_of_rows

BROKEN_LABEL = "its label holds half of a character, as a cut emoji does. Write it again."
_PER_ROW = ("texts", "labels", "places", "groups", "times", "weights")
_HASHED_AT_ONCE = 10_000


@dataclass(frozen=True)
class Dataset:
    texts: list[str]
    labels: Sequence[Label]
    name: str = "data in memory"
    text_columns: tuple[str, ...] = ()
    label_separator: str | None = None
    first_class: int | None = None  # the number of the first name in a list of classes
    unlabeled: Sequence[str] = ()  # the texts of rows that were set aside for having no label
    reading: str = ""  # how the file was read, for people
    # These are empty, or hold a value for each row.
    places: Sequence[int | str] = ()  # its line; in class folders, its file
    groups: Sequence[str] = ()
    times: Sequence[float] = ()
    weights: Sequence[float] = ()  # finite, not negative, and not all 0

    def __post_init__(self) -> None:
        if len(self.texts) != len(self.labels):
            raise DataError(
                f"There are {len(self.texts)} texts and {len(self.labels)} labels. "
                "Give one label for each text."
            )

    @classmethod
    def from_pairs(cls, texts: Iterable[object], labels: Iterable[Any]) -> Self:
        """From a caller's own lists. Labels become their names; a row may have several."""
        strings = checked_texts(texts)
        found: list[Label] = []
        for index, label in enumerate(labels):
            if isinstance(label, list | tuple | set | frozenset | np.ndarray):
                found.append(tuple(sorted({_name(index, part) for part in label})))
            else:
                found.append("" if _is_missing(label) else _name(index, label))
        data = cls(strings, found).without_blanks()
        return data.posed_as(data.task)

    def without_blanks(self) -> Self:
        """With the rows whose label is "" set aside as unlabelled."""
        if "" not in self.labels:
            return self
        blank = [text for text, label in zip(self.texts, self.labels, strict=True) if label == ""]
        if len(blank) == len(self):
            raise DataError(f"{self.name}: no row has a label. Label some rows.")
        rows = (row for row, label in enumerate(self.labels) if label != "")
        return replace(self.take(rows), unlabeled=blank)

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def task(self) -> Task:
        return task_of_rows(self.labels)

    @property
    def title(self) -> str:
        """The name with one folder at most, for pages that get passed on."""
        return "/".join(Path(self.name).parts[-2:])

    def posed_as(self, task: Task) -> Self:
        """With its labels in the form that this task's models are scored on."""
        return replace(self, labels=task.conform(self.labels, self.name))

    def label_counts(self) -> Counter[str]:
        return Counter(chain.from_iterable(map(names_of, self.labels)))

    def place(self, row: int) -> dict[str, Any]:
        """Where a row is: its file, its line or sheet row there, and its number in the data."""
        place = self.places[row] if self.places else None
        if isinstance(place, str):
            return {"file": f"{self.name}/{place}", "line": None, "row": row + 1}
        return {"file": self.name, "line": place, "row": row + 1}

    def take(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        columns: dict[str, Any] = {name: getattr(self, name) for name in _PER_ROW}
        taken: dict[str, Any] = {
            name: [cells[i] for i in rows] for name, cells in columns.items() if cells
        }
        return replace(self, **taken)

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for column in (self.texts, ["\1".join(names_of(label)) for label in self.labels]):
            for start in range(0, len(column), _HASHED_AT_ONCE):
                joined = "\0".join([*column[start : start + _HASHED_AT_ONCE], ""])
                digest.update(joined.encode("utf-8", "surrogatepass"))
        return digest.hexdigest()


def checked_texts(texts: Iterable[Any]) -> list[str]:
    texts = list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise DataError(f"Text {index} is {text!r}, not a string. Pass one string per row.")
    return texts


def _is_missing(label: object) -> bool:
    return (
        label is None or str(label).strip() in ("", "<NA>") or label != label
    )  # NaN is not itself


def _name(index: int, label: object) -> str:
    if _is_missing(label):
        raise DataError(f"Row {index} has no label. Label it, or leave it out.")
    if is_broken(name := str(label).strip()):
        raise DataError(f"Row {index}: {BROKEN_LABEL}")
    return name


def is_broken(name: str) -> bool:
    """Whether it holds a lone surrogate, which JSON can carry and a saved model cannot."""
    return not name.isascii() and any("\ud800" <= character <= "\udfff" for character in name)


@dataclass(frozen=True)
class Splits:
    train: Dataset
    dev: Dataset | None = None
    test: Dataset | None = None
