"""Unlabelled texts: a stream of any length, or a pool in memory to learn from."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from os import PathLike
from typing import cast

import numpy as np

from fenlei.data.dataset import Dataset, checked_texts
from fenlei.data.splits import duplicate_keys
from fenlei.errors import EmptyPoolError
from fenlei.files import StrPath
from fenlei.progress import SILENT, Progress
from fenlei.tables import limits
from fenlei.tables.blocks import Block
from fenlei.tables.columns import Roles, assign_roles
from fenlei.tables.opening import Frame, TableSource, as_source, is_frame, open_table
from fenlei.tables.options import ReadOptions
from fenlei.tables.table import Row, Table, peek

_TEXT_OVERHEAD = 10  # what a text costs beside its characters, in characters
_CHUNK_TEXTS = 4096
_BLOCK_CHARACTERS = 32  # for each text of a chunk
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

    def pieces(self) -> Iterator[tuple[list[Row], list[str]] | Block]:
        """`chunks`, and then the table's blocks in their place, as soon as they can take over."""
        blocks = self.roles.table.blocks
        with self.progress.follow("Predicting", self.roles.table.share_read) as update:
            while (chunk := self._next_chunk())[0]:
                yield chunk
                update()
                if blocks and blocks.can_follow(chunk[0][-1]):
                    for block in blocks.read(_BLOCK_CHARACTERS * self.size):
                        yield block
                        update()
                    return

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
    path: StrPath | TableSource, options: ReadOptions, progress: Progress, size: int = _CHUNK_TEXTS
) -> Iterator[TextStream]:
    """`-` is standard input."""
    with open_table(as_source(path), options, labelled=False) as table:
        head, table.rows = peek(table.rows)
        roles = assign_roles(table, head, options, labelled=False) if head else Roles(table, [])
        progress.note(f"{table.name}: {roles.describe() if head else 'no rows'}")
        yield TextStream(roles, size, progress)


Pool = StrPath | Frame | Iterable[str]


def read_pool(
    pools: Iterable[Pool],
    apart: Iterable[Dataset | None],
    options: ReadOptions,
    progress: Progress,
    most_characters: int = limits.TRAINING_CHARACTERS,
) -> list[str]:
    """Each text once, without blank ones and those that are among the labelled rows `apart`.

    Past `most_characters` it is an even sample, and no more than that is ever held in memory.
    """
    texts: list[str] = []
    name, count = "unlabeled", 0
    draws, share, size, rng = np.zeros(0), 1.0, 0, np.random.default_rng(0)
    for pool in pools:
        name = str(pool) if isinstance(pool, str | PathLike) else name
        for chunk in _chunks(pool, options, progress):
            new = rng.random(len(chunk))
            kept = list(compress(chunk, new < share))
            texts += kept
            draws = np.append(draws, new[new < share])
            count, size = count + len(chunk), size + _size(kept)
            while size > most_characters and len(texts) > 1:
                share *= 0.9
                texts, draws = list(compress(texts, draws < share)), draws[draws < share]
                size = _size(texts)
    seen = set(duplicate_keys(["", *(text for data in apart if data for text in data.texts)]))
    kept = []
    for text, key in zip(texts, duplicate_keys(texts), strict=True):
        if key not in seen:
            seen.add(key)
            kept.append(text)
    remarks = f", drawn from {count:,}" * (share < 1)
    if left_out := len(texts) - len(kept):
        remarks += f", without {left_out:,} that are blank, repeated or among the labelled rows"
    if not kept:
        raise EmptyPoolError(
            f"{name}: the pool is empty{remarks}. Give `unlabeled=` texts that the labelled "
            "data lacks."
        )
    progress.note(f"A pool of {len(kept):,} texts{remarks}")
    return kept


def _size(texts: list[str]) -> int:
    return sum(map(len, texts)) + _TEXT_OVERHEAD * len(texts)


def _chunks(pool: Pool, options: ReadOptions, progress: Progress) -> Iterator[list[str]]:
    with texts_of(pool, options, progress) as stream:
        yield from (chunk for _, chunk in replace(stream, progress=Progress()).chunks())


@contextmanager
def texts_of(pool: Pool, options: ReadOptions, progress: Progress) -> Iterator[TextStream]:
    """`open_texts`, which also takes the texts themselves."""
    if isinstance(pool, str | PathLike) or is_frame(pool):
        with open_texts(as_source(pool), options, progress) as stream:
            yield stream
        return
    given = iter(cast(Iterable[str], pool))
    texts = chain.from_iterable(iter(lambda: checked_texts(islice(given, _CHUNK_TEXTS)), []))
    rows = ((number, [text]) for number, text in enumerate(texts, start=1))
    yield TextStream(Roles(Table("texts", "texts", ["text"], True, rows), [0]), _CHUNK_TEXTS)


def beside(data: Dataset, options: ReadOptions) -> ReadOptions:
    """How to read a pool when the reading options were meant for this labelled data."""
    return ReadOptions(encoding=options.encoding, usual_text=data.text_columns)
