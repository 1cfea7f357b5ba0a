"""From a model and its outcomes on labelled rows to their report."""

import time
from collections.abc import Callable
from pathlib import Path

from fenlei.data.dataset import Dataset
from fenlei.evaluation.metrics import Scores
from fenlei.inference.model import Model
from fenlei.reports.report import Subject, write_report
from fenlei.task.outcomes import Outcomes

_EXPLAINING_SECONDS = 4


def write_evaluation(
    path: Path, model: Model, data: Dataset, outcomes: Outcomes, scores: Scores, cautions: list[str]
) -> None:
    manifest = model.manifest
    subject = Subject(manifest.recipe, model.task, data.title, manifest.history, cautions)
    write_report(path, subject, data.texts, outcomes, scores, _highlighter(model))


def _highlighter(model: Model) -> Callable[[str], list[tuple[str, float]]]:
    """Explains texts while the time allows; a slow model's later ones stay unmarked."""
    deadline = time.monotonic() + _EXPLAINING_SECONDS
    return lambda text: model.explain(text).pieces() if time.monotonic() < deadline else [(text, 0)]
