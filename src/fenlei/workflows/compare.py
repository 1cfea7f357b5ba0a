"""Comparing recipes and saved models on the same splits, over several seeds."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from fenlei.config import read_config
from fenlei.data.dataset import Dataset, Splits, targets_of
from fenlei.errors import DataError, TrainingError, some, warn
from fenlei.evaluation.comparison import Comparison, Run, summarize
from fenlei.experiments.contenders import Saved, Trainee, choose_contenders
from fenlei.experiments.runner import ExperimentRunner, RunStore, check_seeds, fixed_splits
from fenlei.files import StrPath, write_text
from fenlei.fitting.job import check_run
from fenlei.progress import SILENT, Progress
from fenlei.reports.pages import write_comparison
from fenlei.tables.options import ReadOptions
from fenlei.workflows.inputs import Data, Reading, as_dataset, as_splits, reading_like

JSON_FILE, PAGE_FILE = "comparison.json", "comparison.html"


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
    check_seeds(seeds)
    check_run(0, threads, device)
    names = models.split(",") if isinstance(models, str) else models
    values = (read_config(Path(config)) if config else {}) | dict(settings or {})
    contenders = choose_contenders(filter(None, names), values, encoder, vectors, threads)
    options = ReadOptions(group_column=group_column, time_column=time_column, **reading)
    given = as_splits(data, options, progress)
    if test is not None:
        given = replace(given, test=as_dataset(test, reading_like(given.train, options), progress))
    splits, test_rows = fixed_splits(given, progress)
    notes = _cautions(contenders, given, test_rows)
    for note in notes:
        warn(note)
    runner = ExperimentRunner(
        RunStore(Path(out), splits), splits, test_rows, threads, device, progress
    )

    runs: dict[str, list[Run]] = {}
    failed: dict[str, str] = {}
    for contender in contenders:
        try:
            for seed in range(seeds if isinstance(contender, Trainee) else 1):
                run = runner.run(contender, seed)
                runs.setdefault(contender.name, []).append(run)
        except Exception as error:  # whatever befalls one model must not lose the others
            failed[contender.name] = str(error) or type(error).__name__
            warn(f"{contender.name} failed, and will be tried again next time: {error}")
    if not runs:
        raise TrainingError(f"Every model failed. The first: {next(iter(failed.values()))}")
    targets = targets_of(test_rows, runner.labels)
    result = summarize(test_rows.title, targets, runs, failed, notes)
    write_text(Path(out, JSON_FILE), json.dumps(result.to_dict(), ensure_ascii=False, indent=1))
    write_comparison(Path(out, PAGE_FILE), result)
    return result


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
