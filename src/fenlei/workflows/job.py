"""What every way of fitting a model is given, and what it hands back."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import safetensors.numpy

from fenlei.arrays import Ints
from fenlei.bundle.manifest import NORMALIZER, Scorer
from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import Dataset
from fenlei.progress import Progress
from fenlei.text.normalize import Normalizer
from fenlei.zoo.recipe import Recipe


@dataclass(frozen=True)
class Job:
    """Holds no test data, so no fitting can look at it. Every dev label is among `labels`."""

    recipe: Recipe
    labels: list[str]
    train: Dataset
    dev: Dataset
    seed: int
    threads: int | None
    device: str
    progress: Progress
    vectors: Path | None = None
    start: Bundle | None = None  # a saved model to start from
    checkpoint: Path | None = None
    resume: bool = False


@dataclass(frozen=True)
class Fitted:
    """An uncalibrated model. `recipe` has every `auto` replaced by what was chosen."""

    recipe: Recipe
    normalizer: Normalizer
    scorer: Scorer
    files: dict[str, bytes]
    libraries: tuple[str, ...]
    history: list[dict[str, float]] = field(default_factory=list)


def label_numbers(data: Dataset, labels: list[str]) -> Ints:
    numbers = {label: number for number, label in enumerate(labels)}
    return np.fromiter(map(numbers.__getitem__, data.labels), np.int64, len(data))


def fit_normalizer(job: Job, *, lower: bool = True) -> Normalizer:
    """A model that starts from another keeps its table, and the characters that it had met."""
    if job.start is None:
        return Normalizer.fit(job.train.texts, lower=lower)
    inherited = Normalizer.from_arrays(safetensors.numpy.load(job.start.files[NORMALIZER]))
    return inherited.knowing(job.train.texts)
