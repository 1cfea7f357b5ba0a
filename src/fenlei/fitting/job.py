"""What every way of fitting a model is given, and what it hands back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from fenlei.arrays import Floats, Ints, Targets
from fenlei.bundle.manifest import NORMALIZER, DataRecord
from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.splits import cross_validation, rows_within, with_dev
from fenlei.errors import SettingsError, suggest
from fenlei.progress import Progress
from fenlei.task import Task
from fenlei.text.normalize import Normalizer
from fenlei.training.launch import check_led
from fenlei.zoo.recipe import Recipe

DEVICES = ("auto", "cpu", "cuda", "mps")


@dataclass(frozen=True)
class Runtime:
    """How to run, whatever is trained."""

    seed: int
    threads: int | None
    device: str
    progress: Progress

    def __post_init__(self) -> None:
        check_led()
        if not 0 <= self.seed < 2**32:
            raise SettingsError(f"`seed=` is {self.seed}. Give a number from 0 to {2**32 - 1}.")
        if self.threads is not None and self.threads < 1:
            raise SettingsError(f"`threads=` is {self.threads}. Give 1 or more.")
        if self.device not in DEVICES:
            raise SettingsError(
                f"There is no device {self.device!r}. {suggest(self.device, DEVICES)}"
            )


@dataclass(frozen=True)
class Job(Runtime):
    """Holds no test data, so no fitting can look at it. Every dev label is one of the task's."""

    recipe: Recipe
    task: Task
    train: Dataset
    dev: Dataset
    record: DataRecord
    # With few rows, a linear model learns from all of these, and is judged on their folds.
    folded: tuple[Dataset, Ints] | None = None
    is_dev_given: bool = False  # then folds only choose the settings, and dev gives the scores
    pool: Sequence[str] = ()  # unlabelled texts
    label_words: Mapping[str, str] = field(default_factory=dict)  # by label, in its name's place
    vectors: Path | None = None
    start: Bundle | None = None  # a saved model to start from
    checkpoint: Path | None = None
    resume: bool = False
    soft_targets: Floats | None = None  # (train rows, labels): a teacher's probabilities
    deadline: float | None = None  # on `time.monotonic`; a network's training is cut short for it

    @classmethod
    def of(cls, run: Runtime, recipe: Recipe, task: Task, source: Dataset, splits: Splits) -> Self:
        """`splits` were made from `source`."""
        train = splits.train
        dev = splits.dev.take(rows_within(splits.dev, task.labels)) if splits.dev else train
        record = record_of(source, train, dev)
        task = task.balanced(recipe.balance, task.targets(train.labels))
        return cls(**vars(run), recipe=recipe, task=task, train=train, dev=dev, record=record)

    @classmethod
    def for_rows(
        cls, run: Runtime, recipe: Recipe, given: Splits, names: Iterable[str], *, holds_out: bool
    ) -> tuple[Self, Splits]:
        """With the splits that it made. A network `holds_out` dev rows even from a few rows.

        `names` are labels that the model is to have, even if no row does.
        """
        source, folds = given.train, cross_validation(given.train, run.seed)
        if not len(source):
            splits = given
        elif folds is not None and given.dev is None and not holds_out:
            test = given.test and given.test.posed_as(source.task)
            splits = Splits(source, source.take(np.flatnonzero(folds >= 0)), test)
        else:
            splits = with_dev(given, run.seed, run.progress)
        task = splits.train.task.over(sorted({*splits.train.task.labels, *names}))
        job = replace(cls.of(run, recipe, task, source, splits), is_dev_given=bool(given.dev))
        return replace(job, folded=None if folds is None else (source, folds)), splits

    def targets(self, data: Dataset) -> Targets:
        return self.task.targets(data.labels)


def fit_normalizer(job: Job, *, lower: bool = True) -> Normalizer:
    """A model that starts from another keeps its table, and the characters that it had met."""
    if job.start is None:
        return Normalizer.fit(job.train.texts, lower=lower)
    return Normalizer.from_bytes(job.start.files[NORMALIZER]).knowing(job.train.texts)


def emphasis_of(data: Dataset) -> Floats | None:
    """The rows' weights, if they have any, with a mean of 1. The solvers need them above 0."""
    if not data.weights:
        return None
    return np.maximum(np.divide(data.weights, np.mean(data.weights) or 1), 1e-6).astype(np.float32)


def record_of(source: Dataset, train: Dataset, dev: Dataset) -> DataRecord:
    return DataRecord(
        name=Path(source.name).name.encode(errors="replace").decode(),
        sha256=source.sha256(),
        train_rows=len(train),
        dev_rows=len(dev),
        text_columns=list(source.text_columns),
        label_separator=source.label_separator,
        first_class=source.first_class,
    )
