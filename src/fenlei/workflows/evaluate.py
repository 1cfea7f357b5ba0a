"""Scoring a model on labelled data."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from fenlei.arrays import Bools, Floats
from fenlei.data.dataset import Dataset
from fenlei.data.options import ReadOptions
from fenlei.errors import some, warn
from fenlei.evaluation.metrics import ABSTAINED, Scores, score
from fenlei.files import StrPath
from fenlei.inference.model import Model
from fenlei.progress import SILENT, Progress
from fenlei.workflows.inputs import Data, Reading, as_dataset, as_model
from fenlei.workflows.job import label_numbers
from fenlei.workflows.predict import chunk_size


def evaluate(
    model: Model | StrPath,
    data: Data,
    *,
    threads: int | None = None,
    progress: Progress = SILENT,
    **reading: Unpack[Reading],
) -> Scores:
    """Score a model on a file, on a folder's test split, or on `(texts, labels)`."""
    model = as_model(model, threads)
    options = replace(ReadOptions(**reading), usual_text=model.manifest.data.text_columns)
    dataset = as_dataset(data, options, progress)
    if dataset.sha256() == model.manifest.data.sha256:
        warn(f"{dataset.name} is the data that trained this model, so these scores are too high.")
    return score_logits(model, dataset, *run_model(model, dataset, progress))


def run_model(model: Model, data: Dataset, progress: Progress) -> tuple[Floats, Bools]:
    """`Model.logits`, with progress."""
    results = []
    size = chunk_size(model)
    with progress.task(f"Scoring {len(data):,} rows", len(data)) as advance:
        for start in range(0, len(data), size):
            results.append(model.logits(data.texts[start : start + size]))
            advance(len(results[-1][0]))
    logits, known = zip(*results, strict=True)
    return np.concatenate(logits), np.concatenate(known)


def score_logits(model: Model, data: Dataset, logits: Floats, known: Bools) -> Scores:
    unseen = sorted(set(data.labels) - set(model.labels))
    if unseen:
        warn(
            f"{data.name}: the model was not trained on {some(unseen)}, so rows with those labels "
            "count as wrong."
        )
    labels = model.labels + unseen
    predicted = np.where(known, logits.argmax(axis=1), ABSTAINED)
    confidence = model.calibrate(logits).max(axis=1)
    return score(labels, label_numbers(data, labels), predicted, confidence)
