"""What every way of fitting a model is given, and what it hands back."""

from dataclasses import dataclass, field
from pathlib import Path

import safetensors.numpy

from fenlei.arrays import Floats
from fenlei.bundle.manifest import NORMALIZER, DataRecord, ScorerSpec
from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import Dataset
from fenlei.errors import SettingsError, suggest
from fenlei.progress import Progress
from fenlei.text.normalize import Normalizer
from fenlei.zoo.recipe import Recipe

DEVICES = ("auto", "cpu", "cuda", "mps")


@dataclass(frozen=True)
class Job:
    """Holds no test data, so no fitting can look at it. Every dev label is among `labels`."""

    recipe: Recipe
    labels: list[str]
    train: Dataset
    dev: Dataset
    record: DataRecord
    seed: int
    threads: int | None
    device: str
    progress: Progress
    vectors: Path | None = None
    start: Bundle | None = None  # a saved model to start from
    checkpoint: Path | None = None
    resume: bool = False
    soft_targets: Floats | None = (
        None  # (train rows, labels): probabilities to learn, from a teacher
    )
    deadline: float | None = None  # on `time.monotonic`; a network's training is cut short for it


@dataclass(frozen=True)
class Fitted:
    """An uncalibrated model. `recipe` has every `auto` replaced by what was chosen."""

    recipe: Recipe
    normalizer: Normalizer
    scorer: ScorerSpec
    files: dict[str, bytes]
    libraries: tuple[str, ...]
    history: list[dict[str, float]] = field(default_factory=list)


def check_run(seed: int, threads: int | None, device: str) -> None:
    if not 0 <= seed < 2**32:
        raise SettingsError(f"The seed is {seed}. Give a whole number from 0 to {2**32 - 1}.")
    if threads is not None and threads < 1:
        raise SettingsError(f"threads is {threads}. Give 1 or more.")
    if device not in DEVICES:
        raise SettingsError(f"There is no device {device!r}. {suggest(device, DEVICES)}")


def fit_normalizer(job: Job, *, lower: bool = True) -> Normalizer:
    """A model that starts from another keeps its table, and the characters that it had met."""
    if job.start is None:
        return Normalizer.fit(job.train.texts, lower=lower)
    inherited = Normalizer.from_arrays(safetensors.numpy.load(job.start.files[NORMALIZER]))
    return inherited.knowing(job.train.texts)


def record_of(source: Dataset, train: Dataset, dev: Dataset) -> DataRecord:
    return DataRecord(
        name=Path(source.name).name.encode(errors="replace").decode(),
        sha256=source.sha256(),
        train_rows=len(train),
        dev_rows=len(dev),
        text_columns=list(source.text_columns),
        label_separator=source.label_separator,
    )
