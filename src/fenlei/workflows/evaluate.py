"""Scoring a model on labelled data."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from fenlei.data.labelled_table import HIDDEN
from fenlei.data.labels import whole
from fenlei.data.reader import Data, as_dataset, reading_like
from fenlei.errors import DataError, SettingsError, warn
from fenlei.evaluation.metrics import Scores, score
from fenlei.evaluation.threshold import check_target, find_threshold
from fenlei.files import StrPath, check_writable
from fenlei.fitting.candidate import outcomes_of
from fenlei.inference.model import Model, as_model, with_record
from fenlei.progress import SILENT, Progress
from fenlei.tables.options import Reading, ReadOptions
from fenlei.task import with_hierarchy


def evaluate(
    model: Model | StrPath,
    data: Data,
    *,
    report: StrPath | None = None,
    target_precision: float | None = None,
    threads: int | None = None,
    progress: Progress = SILENT,
    **reading: Unpack[Reading],
) -> Scores:
    """Score a model on one or more files, a folder's test split, a frame or `(texts, labels)`.

    `report` is an HTML file to write. `target_precision` fills the result's `threshold`.
    """
    if target_precision is not None:
        check_target(target_precision)
    if report is not None:
        _check_report(Path(report))
    model = as_model(model, threads)
    options = ReadOptions.of(reading)
    # A flat model can be scored by level too, but without ancestors that it would never give.
    task = with_hierarchy(model.task, options.hierarchy, thresholds=[1.0])
    model = with_record(model, calibration=task.calibration) if task is not model.task else model
    dataset = as_dataset(data, reading_like(model.manifest.data, task, options), progress)
    dataset = dataset.posed_as(model.task)
    if set(map(whole, dataset.task.labels)) == {HIDDEN} and HIDDEN not in map(whole, model.labels):
        raise DataError(
            f"{dataset.name}: its labels are hidden: each is {HIDDEN}. Give data with true labels, "
            "such as the dev split."
        )
    outcomes, cautions = outcomes_of(model, dataset, progress)
    if dataset.sha256() == model.manifest.data.sha256:
        cautions.append(
            f"{dataset.title} is the data that trained this model, so these scores are too high."
        )
        warn(cautions[-1])
    scores = score(outcomes)
    if (handed_on := model.hands_on(dataset.texts)) is not None:
        scores = replace(scores, handed_on=float(handed_on.mean()))
    if target_precision is not None:
        threshold = find_threshold(*outcomes.claims(), target_precision)
        scores = replace(scores, threshold=replace(threshold, unit=model.task.claims))
    if report is not None:
        from fenlei.reports.evaluation import write_evaluation

        with progress.task("Writing the report", None):
            write_evaluation(Path(report), model, dataset, outcomes, scores, cautions)
    return scores


def _check_report(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise SettingsError(f"{path}: a report is a web page. Give a file name ending in .html.")
    check_writable(path)
