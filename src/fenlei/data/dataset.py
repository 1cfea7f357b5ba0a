"""Labelled texts in memory."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fenlei.errors import DataError


@dataclass(frozen=True)
class Dataset:
    texts: list[str]
    labels: list[str]
    name: str = "data in memory"
    text_columns: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.texts) != len(self.labels):
            raise DataError(
                f"There are {len(self.texts)} texts and {len(self.labels)} labels. "
                "Give one label for each text."
            )

    @classmethod
    def from_pairs(cls, texts: Iterable[object], labels: Iterable[object]) -> Self:
        """From a caller's own lists or arrays. Labels of any type become their names."""
        strings, names = [], []
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise DataError(f"Text {index} is {text!r}, not a string. Pass one string per row.")
            strings.append(text)
        for index, label in enumerate(labels):
            if label is None or label != label or not str(label).strip():  # NaN is not itself
                raise DataError(f"Row {index} has no label. Label it, or leave it out.")
            names.append(str(label).strip())
        return cls(strings, names)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def title(self) -> str:
        """The name with one folder at most, for pages that get passed on."""
        return "/".join(Path(self.name).parts[-2:])

    def take(self, rows: Iterable[int]) -> Self:
        rows = list(rows)
        return replace(
            self, texts=[self.texts[i] for i in rows], labels=[self.labels[i] for i in rows]
        )

    def sha256(self) -> str:
        digest = hashlib.sha256()
        for column in (self.texts, self.labels):
            digest.update("\0".join([*column, ""]).encode("utf-8", "surrogatepass"))
        return digest.hexdigest()


@dataclass(frozen=True)
class Splits:
    train: Dataset
    dev: Dataset | None = None
    test: Dataset | None = None
