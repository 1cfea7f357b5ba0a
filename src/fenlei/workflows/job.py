"""What every way of fitting a model is given, and what it hands back."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fenlei.arrays import Ints
from fenlei.bundle.manifest import Scorer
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
