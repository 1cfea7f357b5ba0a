"""Comparing recipes and saved models on the same splits, over several seeds."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack

from fenlei.config import merged
from fenlei.data.dataset import Splits
from fenlei.data.reader import Data, as_splits, with_held_out
from fenlei.evaluation.comparison import Comparison
from fenlei.experiments.contenders import cautions, choose_contenders
from fenlei.experiments.runner import (
    ExperimentRunner,
    RunStore,
    check_seeds,
    fixed_splits,
    run_comparison,
)
from fenlei.files import StrPath, write_text
from fenlei.fitting.job import Runtime
from fenlei.progress import SILENT, Progress
from fenlei.reports.pages import write_comparison
from fenlei.tables.options import Reading, ReadOptions
from fenlei.workflows.train import train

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
    run = Runtime(0, threads, device, progress)
    names = models.split(",") if isinstance(models, str) else models
    values = merged(config, settings)
    contenders = choose_contenders(filter(None, names), values, encoder, vectors, threads)
    options = ReadOptions.of(reading, group_column=group_column, time_column=time_column)
    given = with_held_out(as_splits(data, options, progress), options, progress, test=test)
    splits, test_rows = fixed_splits(given, progress)
    notes = cautions(contenders, given, test_rows)
    runner = ExperimentRunner(train, RunStore(Path(out), splits), splits, test_rows, run)

    result = run_comparison(runner, contenders, seeds, notes)
    write_text(Path(out, JSON_FILE), json.dumps(result.to_dict(), ensure_ascii=False, indent=1))
    write_comparison(Path(out, PAGE_FILE), result)
    return result
