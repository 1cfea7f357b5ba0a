"""What each kind of outside model provides, and what it is told of the data at hand."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fenlei.arrays import Bools, Floats
from fenlei.data.dataset import Dataset
from fenlei.tables.options import ReadOptions
from fenlei.task import Task

# One text's probabilities by label, for some of the labels or all. None is no answer.
Reply = Mapping[str, float] | None


class Replies(NamedTuple):
    labels: list[str]
    probabilities: Floats  # (texts, labels); 0 where a reply does not name the label
    known: Bools

    @classmethod
    def of(cls, replies: Sequence[Reply]) -> Self:
        labels = list(dict.fromkeys(label for reply in replies for label in reply or ()))
        numbers = {label: number for number, label in enumerate(labels)}
        probabilities = np.zeros((len(replies), len(labels)))
        for row, reply in enumerate(replies):
            for label, probability in (reply or {}).items():
                probabilities[row, numbers[label]] = probability
        return cls(labels, probabilities, np.array([one is not None for one in replies], bool))


@dataclass(frozen=True)
class Question:
    """The texts that a model will be asked about, and the labels to answer in, if any are known."""

    texts: list[str]
    labels: list[str]
    task: Task | None  # for its kind, if that is known
    options: ReadOptions  # by which the texts were read
    file: str = ""  # that holds the texts and their true labels
    is_closed: bool = False  # whether an answer outside the labels is no answer, or a wrong one

    @classmethod
    def of(cls, data: Dataset, options: ReadOptions, task: Task | None = None) -> Self:
        """`task` has the labels of the data's other splits too."""
        task = task or data.task
        options = replace(options, text_columns=data.text_columns or options.text_columns)
        return cls(data.texts, task.labels, task, options, data.name)


class Source(ABC):
    """Texts to probabilities, under its own names for the labels."""

    name: str
    labels: list[str]  # those that it is known to give
    digest: str  # of all that its answers depend on
    size = 0  # in bytes, if it has one
    batch_texts = 4096
    is_slow = False
    # Whether it runs here, so that it knows its labels and can be asked anything, and again.
    is_local = True
    is_multilabel = False
    can_pick_one = True  # whether its best label is its answer, where the data has one per text
    is_numbered = False  # whether a label's place in `labels` is its number in its training data
    rate: float | None = None  # texts per second so far, if it is not local and has a speed

    @abstractmethod
    def answer(self, texts: list[str]) -> Replies: ...

    def meet(self, question: Question) -> list[str]:
        """Get ready for it, or refuse it. Returns cautions for whoever reads the scores."""
        return []

    def can_answer(self, texts: list[str]) -> bool:
        return True

    def describe(self) -> str:
        """How it was understood, for people."""
        return f"{len(self.labels)} labels"


def are_worded(texts: Sequence[str]) -> Bools:
    """A blank text gets no answer, as from fenlei's own models."""
    return np.array([bool(text.strip()) for text in texts], bool)


def encodable(text: str) -> str:
    """Without lone surrogates, which JSON can carry and other libraries cannot."""
    return text.encode(errors="replace").decode()
