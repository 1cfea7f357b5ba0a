"""Word vectors in word2vec's text format, streamed: a word and its numbers on each line."""

from collections.abc import Callable, Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from fenlei.arrays import Floats
from fenlei.errors import DataError, warn
from fenlei.progress import Progress
from fenlei.tables.grid import NUMBER
from fenlei.tables.source import Source, open_source, suffix_of

_CHUNK_LINES = 5000
_REMEDY = "`vectors=` takes word2vec's text format: a word, then its numbers, separated by spaces."


def read_vectors(
    path: Path, wanted: Collection[str], fold: Callable[[list[str]], list[str]], progress: Progress
) -> dict[str, Floats]:
    """The vectors of the `wanted` words.

    `fold` normalises the file's words. One that is spelt as wanted beats one that folds to it.
    """
    if suffix_of(path) == ".bin":
        raise DataError(f"{path}: is a binary file. {_REMEDY}")
    found: dict[str, Floats] = {}
    with (
        open_source(path, None) as source,
        progress.follow("Reading vectors", source.share_read) as update,
    ):
        entries = _entries(source)
        while chunk := list(islice(entries, _CHUNK_LINES)):
            words = fold([word for _, word, _ in chunk])
            for (line, word, numbers), folded in zip(chunk, words, strict=True):
                if folded in wanted and (word == folded or folded not in found):
                    found[folded] = _parse(source, line, numbers)
            update()
    return found


def _entries(source: Source) -> Iterator[tuple[int, str, str]]:
    """Line, word and unparsed numbers. Only the ASCII space separates: U+3000 is a word."""
    dim = promised = count = 0
    for line, raw in source.lines():
        text = raw.rstrip(" \t\r\n").replace("\t", " ")
        if not text:
            continue
        if not dim:
            fields = text.split(" ")
            if len(fields) == 2 and all(field.isdecimal() and len(field) < 20 for field in fields):
                promised, dim = map(int, fields)
                continue
            dim = len(fields) - 1
            if dim < 2 or not all(NUMBER.fullmatch(field) for field in fields[1:]):
                raise DataError(f"{source.name}, line {line}: is not a word vector. {_REMEDY}")
        spaces = text.count(" ")
        if spaces < dim:
            raise DataError(f"{source.name}, line {line}: has {spaces} of {dim} numbers. {_REMEDY}")
        *word, numbers = text.split(" ", spaces - dim + 1)
        if len(word) > 1 and NUMBER.fullmatch(word[-1]) and "." in word[-1]:
            raise DataError(f"{source.name}, line {line}: has over {dim} numbers. {_REMEDY}")
        count += 1
        yield line, " ".join(word), numbers
    if not count:
        raise DataError(f"{source.name}: holds no vectors. {_REMEDY}")
    if count < promised:
        warn(
            f"{source.name}: holds {count:,} of the {promised:,} vectors that its header promises."
        )


def _parse(source: Source, line: int, numbers: str) -> Floats:
    try:
        vector = np.array(numbers.split(" "), np.float32)
        if np.isfinite(vector).all():
            return vector
    except ValueError:
        pass
    raise DataError(f"{source.name}, line {line}: holds something that is no number. {_REMEDY}")
