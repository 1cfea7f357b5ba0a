"""One refit, from the labels so far to a model and the texts that it wants labelled.

It runs in a process of its own, `python -m fenlei.labelling.lessons`, so that the page never waits.
"""

import os
import pickle
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fenlei.audit.choosing import choose, doubts
from fenlei.audit.suspects import Inspector
from fenlei.data.dataset import Dataset
from fenlei.errors import DataError, FenleiError
from fenlei.inference.model import Model
from fenlei.labelling.corpus import Labels
from fenlei.progress import SILENT
from fenlei.workflows.train import train

# A refit reads samples of at most so many characters, so that it takes seconds on any file.
_POOL, _FIRST_POOL, _SCORED, _LEARNED = 100_000, 400_000, 600_000, 3_000_000
_MOST_ROWS_FOR_POOL = 50  # for each label; after that, a small pool adds nothing
_HARD, _FOR_PAGES, _FEWEST_FOR_SUSPECTS = 200, 400, 40


@dataclass(frozen=True)
class Homework:
    labelled: dict[int, Labels]  # by item; a person's latest come last
    skipped: list[int]
    words: dict[str, str]  # by label
    several: bool
    hierarchy: str | None
    seed: int


@dataclass(frozen=True)
class Lesson:
    """Lists are of items, best first."""

    model: Model | None = None
    rows: int = 0
    hard: list[int] = field(default_factory=list)
    surest: dict[str, list[int]] = field(default_factory=dict)  # by label
    problem: str | None = None


def learn(texts: list[str], work: Homework) -> Lesson:
    rng, closed = np.random.default_rng(work.seed), {*work.labelled, *work.skipped}
    rest = [item for item in rng.permutation(len(texts)).tolist() if item not in closed]
    try:
        model = _model(texts, work, rest)
    except FenleiError as error:
        return Lesson(problem=str(error))
    items = _first(texts, rest, _SCORED)
    sample = [texts[item] for item in items]
    scored = model.logits(sample)
    hard = [items[row] for row in choose(sample, *doubts(model.task, scored), _HARD)]
    found, given = model.calibrate(*scored), model.task.flags(model.task.decide(*scored))
    surest = {}
    for number, label in enumerate(model.labels):
        rows = np.argsort(-found[:, number], kind="stable")
        surest[label] = [items[row] for row in rows[given[rows, number]][:_FOR_PAGES]]
    return Lesson(model, len(work.labelled), hard, surest)


def _model(texts: list[str], work: Homework, rest: list[int]) -> Model:
    """Until each label has had a chance of a row, their names alone say more than the rows."""
    if len(work.words) < 2:
        raise DataError("Suggestions start once there are two labels.")
    how: dict[str, Any] = {"labels": work.words, "hierarchy": work.hierarchy, "threads": 1}
    if len(work.labelled) < len(work.words) and rest and not work.several:
        with suppress(DataError):  # names that mean nothing
            pool = [texts[item] for item in _first(texts, rest, _FIRST_POOL)]
            return train(None, "lexical", unlabeled=pool, **how)
        if len(set(work.labelled.values())) < 2:
            raise DataError("Suggestions start once two labels have a text each.")
    items = _first(texts, list(work.labelled)[::-1], _LEARNED)
    rows = [(texts[item], work.labelled[item]) for item in items]
    counts = Counter(label for _, labels in rows for label in labels)
    rows += [(about or name, (name,)) for name, about in work.words.items() if counts[name] < 2]
    data = _dataset(rows, work.several)
    if len(rows) < _MOST_ROWS_FOR_POOL * len(work.words):
        data = Dataset(
            data.texts, data.labels, unlabeled=[texts[n] for n in _first(texts, rest, _POOL)]
        )
    return train(data, "lexical", **how)


def suspects(texts: list[str], work: Homework) -> list[tuple[int, Labels]]:
    """Those of `fenlei check`, most likely first, each with the labels that would suit it."""
    items = list(work.labelled)
    data = _dataset([(texts[item], work.labelled[item]) for item in items], work.several)
    if len(data) < _FEWEST_FOR_SUSPECTS or len(data.task.labels) < 2:
        return []
    return [
        (
            items[one.row - 1],
            (one.suggested,) if isinstance(one.suggested, str) else (*one.suggested,),
        )
        for one in Inspector(data).suspects(np.arange(len(data)), [], SILENT)
    ]


def _dataset(rows: Sequence[tuple[str, Labels]], several: bool) -> Dataset:
    return Dataset([text for text, _ in rows], [one if several else one[0] for _, one in rows])


def _first(texts: list[str], items: list[int], characters: int) -> list[int]:
    sizes = np.cumsum([len(texts[item]) for item in items])
    return items[: int(sizes.searchsorted(characters)) + 1]


def main() -> None:
    """Reads the texts, then answers each (function, homework), until its parent goes away."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    warnings.simplefilter("ignore")
    if hasattr(os, "nice"):
        os.nice(5)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        texts = pickle.load(sys.stdin.buffer)
        while True:
            function, work = pickle.load(sys.stdin.buffer)
            pickle.dump(function(texts, work), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
