"""Where models meet: the same splits for all, and each run stored once it is tested."""

import shutil
import time
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np

from fenlei.data.dataset import Dataset, Splits
from fenlei.errors import DataError, SettingsError
from fenlei.evaluation.comparison import Run
from fenlei.evaluation.outcomes import ABSTAINED
from fenlei.inference.model import Model
from fenlei.progress import Progress
from fenlei.workflows.experiments.contenders import Saved, Trainee
from fenlei.workflows.experiments.run_store import RunStore
from fenlei.workflows.scoring import run_model
from fenlei.workflows.train import train
from fenlei.workflows.training_data import check_trainable, divide, same_kind, train_and_dev

TEST_SHARE = 0.2


def check_seeds(seeds: int) -> None:
    if seeds < 1:
        raise SettingsError(f"seeds is {seeds}. Give 1 or more; 3 can show training noise.")


def fixed_splits(given: Splits, progress: Progress) -> tuple[Splits, Dataset]:
    """The same three for every model and seed; and the test split by itself."""
    check_trainable(given.train)
    rest, test = given.train, given.test
    if test is None:
        rest, test = divide(rest, 0, TEST_SHARE)
        if not len(test):
            raise DataError(
                f"{rest.name}: too few rows to hold out a test split. Give --test FILE."
            )
        progress.note(f"Holding out {len(test):,} rows as test data")
    test = same_kind(test, rest.is_multilabel)
    rest, dev = train_and_dev(rest, given.dev, 0, progress)
    return Splits(replace(rest, groups=(), times=()), dev, test), test


@dataclass(frozen=True)
class Arena:
    store: RunStore
    splits: Splits
    test: Dataset
    threads: int | None
    device: str
    progress: Progress
    keeps_models: bool = True

    @cached_property
    def labels(self) -> list[str]:
        parts = (part for part in vars(self.splits).values() if part)
        return sorted({label for part in parts for label in part.label_counts()})

    def has(self, trainee: Trainee, seed: int) -> bool:
        return self.store.get(_key(trainee, seed)) is not None

    def run(self, contender: Trainee | Saved, seed: int) -> Run:
        if isinstance(contender, Saved):
            key = f"saved-{contender.identity}"
            run = self.store.get(key) or self.store.put(key, self._test(contender.model))
            return replace(run, folder=contender.name)
        key = _key(contender, seed)
        if stored := self.store.get(key):
            self.progress.note(f"{contender.name}, seed {seed}: already done")
        return stored or self.store.put(
            key, self._train(contender, seed, self.store.model_folder(key))
        )

    def _train(self, trainee: Trainee, seed: int, folder: Path) -> Run:
        self.progress.note(f"{trainee.name}, seed {seed}:")
        if trainee.recipe.needs_torch:  # so that the first network is not charged for the import
            import_module("fenlei.workflows.fitting.network")
        started = time.perf_counter()
        model = train(
            replace(self.splits, test=None),
            trainee.recipe.name,
            folder,
            settings=trainee.recipe.settings(),
            vectors=trainee.vectors,
            resume=Path(f"{folder}.checkpoint").exists(),
            seed=seed,
            threads=self.threads,
            device=self.device,
            slim=True,
            progress=self.progress,
        )
        # A resumed run's earlier epochs show only in its history.
        epochs = sum(epoch["seconds"] for epoch in model.manifest.history)
        seconds = max(time.perf_counter() - started, epochs)
        curve = [round(epoch["dev_accuracy"], 5) for epoch in model.manifest.history]
        run = replace(self._test(model), seed=seed, train_seconds=seconds, dev_by_epoch=curve)
        if self.keeps_models:
            return replace(run, folder=str(folder))
        shutil.rmtree(folder)
        return run

    def _test(self, model: Model) -> Run:
        model.logits(self.test.texts[:8])  # warm up
        started = time.perf_counter()
        logits, known = run_model(model, self.test, self.progress)
        rate = len(self.test) / (time.perf_counter() - started)
        # A saved model's own labels follow the data's, so stored runs keep their numbers.
        labels = list(dict.fromkeys([*self.labels, *model.labels]))
        numbers = np.array([labels.index(label) for label in model.labels])
        if (thresholds := model.manifest.calibration.thresholds) is None:
            predicted = np.where(known, numbers[logits.argmax(axis=1)], ABSTAINED).tolist()
        else:
            predicted = [
                numbers[row].tolist() for row in model.calibrate(logits, known) >= thresholds
            ]
        return Run(None, predicted, None, rate, model.bundle.size(), "")


def _key(trainee: Trainee, seed: int) -> str:
    return f"{trainee.name}-{trainee.identity}-seed{seed}"
