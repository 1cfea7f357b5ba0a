"""Unlabelled texts: a stream of any length, or a pool in memory to learn from."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from fenlei.data.dataset import Dataset
from fenlei.data.splits import duplicate_keys
from fenlei.errors import DataError
from fenlei.files import StrPath
from fenlei.progress import SILENT, Progress
from fenlei.tables import limits
from fenlei.tables.columns import Roles, assign_roles
from fenlei.tables.opening import open_table
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import Row, Table, peek

_CHUNK_TEXTS = 4096
_CHUNK_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class TextStream:
    """Unlabelled rows, and the text of each."""

    roles: Roles
    size: int
    progress: Progress = SILENT

    @classmethod
    def of(cls, texts: list[str]) -> "TextStream":
        rows = ((number, [text]) for number, text in enumerate(texts, start=1))
        return cls(Roles(Table("texts", "texts", ["text"], True, rows), [0]), len(texts))

    def chunks(self) -> Iterator[tuple[list[Row], list[str]]]:
        with self.progress.follow("Predicting", self.roles.table.share_read) as update:
            while (chunk := self._next_chunk())[0]:
                yield chunk
                update()

    def _next_chunk(self) -> tuple[list[Row], list[str]]:
        rows, texts, characters = [], [], 0
        for row in self.roles.table.rows:
            rows.append(row)
            texts.append(self.roles.text_of(row))
            characters += len(texts[-1])
            if len(rows) >= self.size or characters >= _CHUNK_CHARACTERS:
                break
        return rows, texts


@contextmanager
def open_texts(
    path: StrPath, options: ReadOptions, progress: Progress, size: int = _CHUNK_TEXTS
) -> Iterator[TextStream]:
    """`-` is standard input."""
    with open_table(Path(path), options, labelled=False) as table:
        head, table.rows = peek(table.rows)
        roles = assign_roles(table, head, options, labelled=False) if head else Roles(table, [])
        progress.note(f"{table.name}: {roles.describe() if head else 'no rows'}")
        yield TextStream(roles, size, progress)


Pool = StrPath | Iterable[str]


def read_pool(
    pool: Pool, apart: Iterable[Dataset | None], options: ReadOptions, progress: Progress
) -> list[str]:
    """Each text once, without blank ones and those that are among the labelled rows `apart`."""
    if isinstance(pool, str | PathLike):
        name, texts = str(pool), _read(pool, options, progress)
    else:
        name, given = "unlabeled", list(pool)
        texts = Dataset.from_pairs(given, ["?"] * len(given)).texts
    seen = set(duplicate_keys(["", *(text for data in apart if data for text in data.texts)]))
    kept = []
    for text, key in zip(texts, duplicate_keys(texts), strict=True):
        if key not in seen:
            seen.add(key)
            kept.append(text)
    left_out = f"{len(texts) - len(kept):,} that are blank, repeated or among the labelled rows"
    if not kept:
        raise DataError(
            f"{name}: the pool is empty{f', without {left_out}' * bool(texts)}. Give `unlabeled=` "
            "texts that the labelled data lacks."
        )
    progress.note(f"A pool of {len(kept):,} texts" + f", without {left_out}" * (kept != texts))
    return kept


def _read(path: StrPath, options: ReadOptions, progress: Progress) -> list[str]:
    texts: list[str] = []
    characters = 0
    with open_texts(path, options, progress) as stream:
        for _, chunk in replace(stream, progress=Progress()).chunks():
            texts += chunk
            characters += sum(map(len, chunk))
            if characters > limits.TRAINING_CHARACTERS:
                raise DataError(
                    f"{path}: is past the limit of {limits.TRAINING_CHARACTERS:,} characters for "
                    "training. Give a sample of it."
                )
    return texts


def beside(data: Dataset, options: ReadOptions) -> ReadOptions:
    """How to read a pool when the reading options were meant for this labelled data."""
    return ReadOptions(encoding=options.encoding, usual_text=data.text_columns)
