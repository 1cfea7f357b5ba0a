"""A model's answers to labelled rows, set beside the truth."""

import numpy as np

from fenlei.arrays import Bools, Floats
from fenlei.data.dataset import Dataset, targets_of
from fenlei.errors import some, warn
from fenlei.evaluation.outcomes import ABSTAINED, MultiOutcomes, Outcomes, SingleOutcomes
from fenlei.inference.model import Model
from fenlei.progress import Progress
from fenlei.workflows.predict import slices_for


def run_model(model: Model, data: Dataset, progress: Progress) -> tuple[Floats, Bools]:
    """`Model.logits`, with progress."""
    results = []
    with progress.task(f"Scoring {len(data):,} rows", len(data)) as advance:
        for rows in slices_for(model, data.texts):
            results.append(model.logits(data.texts[rows]))
            advance(len(results[-1][0]))
    logits, known = zip(*results, strict=True)
    return np.concatenate(logits), np.concatenate(known)


def outcomes_of(model: Model, data: Dataset, logits: Floats, known: Bools) -> Outcomes:
    labels = model.labels + sorted(set(data.label_counts()) - set(model.labels))
    targets, probabilities = targets_of(data, labels), model.calibrate(logits, known)
    if (thresholds := model.manifest.calibration.thresholds) is None:
        predicted = np.where(known, logits.argmax(axis=1), ABSTAINED)
        return SingleOutcomes(labels, targets, predicted, probabilities.max(axis=1) * known)
    unseen = ((0, 0), (0, len(labels) - len(model.labels)))
    given = np.pad(probabilities >= thresholds, unseen)
    return MultiOutcomes(labels, targets, given, np.pad(probabilities, unseen))


def unseen_labels(model: Model, data: Dataset) -> list[str]:
    """Warn of labels that the model cannot give, and return the warning, if any."""
    if not (unseen := sorted(set(data.label_counts()) - set(model.labels))):
        return []
    caution = (
        f"{data.title}: the model was not trained on {some(unseen)}, so rows with those labels "
        "count as wrong."
    )
    warn(caution)
    return [caution]
