"""Comparing recipes and saved models on the same splits, over several seeds."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from fenlei.config import read_config
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.options import ReadOptions
from fenlei.errors import DataError, SettingsError, TrainingError, some, warn
from fenlei.evaluation.comparison import Comparison, Run, summarize
from fenlei.evaluation.outcomes import ABSTAINED
from fenlei.evaluation.pages import write_comparison
from fenlei.files import StrPath
from fenlei.inference.model import Model
from fenlei.progress import SILENT, Progress
from fenlei.workflows.contenders import Saved, Trainee, choose_contenders
from fenlei.workflows.evaluate import run_model
from fenlei.workflows.inputs import Data, Reading, as_dataset, as_splits, reading_like
from fenlei.workflows.job import check_run, targets_of
from fenlei.workflows.run_store import RunStore, write_text
from fenlei.workflows.train import train
from fenlei.workflows.training_data import check_trainable, divide, same_kind, train_and_dev

JSON_FILE, PAGE_FILE = "comparison.json", "comparison.html"
TEST_SHARE = 0.2


def compare(
    data: Data | Splits,
    models: Iterable[StrPath],
    out: StrPath,
    *,
    seeds: int = 3,
    test: Data | None = None,
    settings: Mapping[str, Any] | None = None,
    config: StrPath | None = None,
    encoder: StrPath | None = None,
    vectors: StrPath | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    threads: int | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
    **reading: Unpack[Reading],
) -> Comparison:
    """Set `models`, each a recipe's name or a saved model's folder, beside `ngram` and each other.

    Results, a page and the trained models go into `out`. Runs that are already there are reused.
    """
    if seeds < 1:
        raise SettingsError(f"seeds is {seeds}. Give 1 or more; 3 can show training noise.")
    check_run(0, threads, device)
    names = models.split(",") if isinstance(models, str) else models
    values = (read_config(Path(config)) if config else {}) | dict(settings or {})
    contenders = choose_contenders(filter(None, names), values, encoder, vectors, threads)
    options = ReadOptions(group_column=group_column, time_column=time_column, **reading)
    given = as_splits(data, options, progress)
    if test is not None:
        given = replace(given, test=as_dataset(test, reading_like(given.train, options), progress))
    splits, test_rows = _fixed_splits(given, progress)
    notes = _cautions(contenders, given, test_rows)
    for note in notes:
        warn(note)
    labels = sorted(given.train.label_counts() | test_rows.label_counts())
    arena = _Arena(
        RunStore(Path(out), splits), splits, test_rows, labels, threads, device, progress
    )

    runs: dict[str, list[Run]] = {}
    failed: dict[str, str] = {}
    for contender in contenders:
        try:
            for seed in range(seeds if isinstance(contender, Trainee) else 1):
                run = arena.run(contender, seed)
                runs.setdefault(contender.name, []).append(run)
        except Exception as error:  # whatever befalls one model must not lose the others
            failed[contender.name] = str(error) or type(error).__name__
            warn(f"{contender.name} failed, and will be tried again next time: {error}")
    if not runs:
        raise TrainingError(f"Every model failed. The first: {next(iter(failed.values()))}")
    result = summarize(test_rows.title, targets_of(test_rows, labels), runs, failed, notes)
    write_text(Path(out, JSON_FILE), json.dumps(result.to_dict(), ensure_ascii=False, indent=1))
    write_comparison(Path(out, PAGE_FILE), result)
    return result


def _fixed_splits(given: Splits, progress: Progress) -> tuple[Splits, Dataset]:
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


def _cautions(contenders: list[Trainee | Saved], given: Splits, test: Dataset) -> list[str]:
    notes = []
    if test.is_multilabel:
        notes.append(
            "Texts have several labels, so accuracy is the share whose whole set is right."
        )
    known = set(given.train.label_counts())
    if unseen := sorted(set(test.label_counts()) - known):
        notes.append(
            f"Only the test rows have {some(unseen)}; trained models get those rows wrong."
        )
    tested = (given.test or given.train).sha256()
    for saved in (one for one in contenders if isinstance(one, Saved)):
        if saved.model.is_multilabel != test.is_multilabel:
            raise DataError(
                f"{saved.name}: only one of it and the data has several labels per text. Compare "
                "it on data of its own kind."
            )
        if odd := sorted(known ^ set(saved.model.labels)):
            notes.append(
                f"{saved.name} has a different label set from the data, in {some(odd)}. Rows with "
                "a label that it lacks count as wrong."
            )
        if saved.model.manifest.data.sha256 == tested:
            notes.append(
                f"{saved.name} was trained on these test rows, so its scores are too high. Give "
                "--test rows that it has not seen."
            )
    return notes


@dataclass(frozen=True)
class _Arena:
    store: RunStore
    splits: Splits
    test: Dataset
    labels: list[str]
    threads: int | None
    device: str
    progress: Progress

    def run(self, contender: Trainee | Saved, seed: int) -> Run:
        if isinstance(contender, Saved):
            key = f"saved-{contender.identity}"
            run = self.store.get(key) or self.store.put(key, self._test(contender.model))
            return replace(run, folder=contender.name)
        key = f"{contender.name}-{contender.identity}-seed{seed}"
        if stored := self.store.get(key):
            self.progress.note(f"{contender.name}, seed {seed}: already done")
        return stored or self.store.put(
            key, self._train(contender, seed, self.store.model_folder(key))
        )

    def _train(self, trainee: Trainee, seed: int, folder: Path) -> Run:
        self.progress.note(f"{trainee.name}, seed {seed}:")
        if trainee.recipe.needs_torch:  # so that the first network is not charged for the import
            import_module("fenlei.workflows.fit_network")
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
        return replace(self._test(model), seed=seed, train_seconds=seconds, folder=str(folder))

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
