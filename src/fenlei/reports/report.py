"""A model's report: one page on where it is right, where it is wrong, and how sure."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.evaluation.metrics import Scores
from fenlei.evaluation.outcomes import MultiOutcomes, Outcomes
from fenlei.evaluation.significance import macro_by_row, mean_interval, proportion
from fenlei.reports import report_charts
from fenlei.reports.pages import write_page

_MISTAKES = 20
_MOST_MATRIX_LABELS = 120
_EXAMPLES_PER_CELL = 20
# These two keep the page under 3 MB, whatever the data.
_MOST_EXAMPLES = 4000
_EXAMPLE_CHARACTERS = 400_000
_SHOWN_CHARACTERS = 240

# A text in pieces, each with its push toward the answer, from -1 to 1.
Highlight = Callable[[str], list[tuple[str, float]]]


@dataclass(frozen=True)
class Subject:
    recipe: str
    data: str
    history: Sequence[Mapping[str, float]]
    cautions: Sequence[str]


def write_report(
    path: Path,
    subject: Subject,
    texts: Sequence[str],
    outcomes: Outcomes,
    scores: Scores,
    highlight: Highlight,
) -> None:
    is_right, history = outcomes.is_right, subject.history
    shown = _matrix_labels(scores)
    charts = {
        "length": report_charts.by_length(np.array([len(text) for text in texts]), is_right),
        "reliability": report_charts.reliability(*outcomes.claims()),
        "precision": report_charts.precision_by_share(*outcomes.claims(), scores.threshold),
    }
    if history:
        losses = {"train": "train_loss", "dev": "dev_loss"}
        charts["loss"] = report_charts.by_epoch(history, "loss", losses)
        charts["epochs"] = report_charts.by_epoch(history, "dev accuracy", {"": "dev_accuracy"})
    write_page(
        path,
        "report.html",
        subject=subject,
        scores=scores,
        is_multilabel=isinstance(outcomes, MultiOutcomes),
        accuracy=proportion(int(is_right.sum()), len(is_right)),
        macro_f1=mean_interval(macro_by_row(outcomes)),
        classes=_classes(scores),
        shown=shown,
        examples=_examples(texts, outcomes, set(shown)),
        mistakes=_mistakes(texts, outcomes, highlight),
        charts=charts,
    )


def _classes(scores: Scores) -> list[dict[str, Any]]:
    """Weakest first; labels that the data lacks come last."""
    rows = []
    for place, (label, found) in enumerate(scores.per_label.items()):
        answers = list(scores.confusion[place])
        recall, answers[place] = proportion(answers[place], found.support), 0
        rival = int(np.argmax(answers))
        confused = f"{scores.labels[rival]} ({answers[rival]:,})" if answers[rival] else ""
        rows.append({"label": label, "scores": found, "recall": recall, "confused": confused})
    return sorted(
        rows, key=lambda row: (not scores.per_label[row["label"]].support, row["scores"].f1)
    )


def _matrix_labels(scores: Scores) -> list[int]:
    """The labels that occur or, of very many, those in the most mistakes."""
    matrix = np.array(scores.confusion)
    mistakes = matrix.sum(axis=0) + matrix.sum(axis=1) - 2 * matrix.diagonal()
    order = np.argsort(-mistakes, kind="stable")[:_MOST_MATRIX_LABELS]
    return sorted(order[(mistakes + matrix.diagonal())[order] > 0].tolist())


def _examples(texts: Sequence[str], outcomes: Outcomes, shown: set[int]) -> dict[str, list[Any]]:
    """Each cell's most confident rows, as row number, score and text."""
    cells: dict[str, list[int]] = defaultdict(list)
    confidence, entries = outcomes.confidence, np.stack(outcomes.cells(), axis=1)
    for row, truth, answer in entries[
        np.argsort(-confidence[entries[:, 0]], kind="stable")
    ].tolist():
        if truth in shown and answer in shown:
            cells[f"{truth},{answer}"].append(row)
    each = _EXAMPLES_PER_CELL
    while (
        total := sum(min(each, len(rows)) for rows in cells.values())
    ) > _MOST_EXAMPLES and each > 1:
        each -= 1
    room = min(_SHOWN_CHARACTERS, _EXAMPLE_CHARACTERS // max(1, total))
    return {
        cell: [
            [row + 1, round(float(confidence[row]), 3), _clip(texts[row], room)]
            for row in rows[:each]
        ]
        for cell, rows in cells.items()
    }


def _mistakes(
    texts: Sequence[str], outcomes: Outcomes, highlight: Highlight
) -> list[dict[str, Any]]:
    confidence = outcomes.confidence
    wrong = np.flatnonzero(~outcomes.is_right & outcomes.is_answered)
    return [
        {
            "row": row + 1,
            "pieces": _clip_pieces(highlight(texts[row])),
            "names": outcomes.names(row),
            "score": confidence[row],
        }
        for row in wrong[np.argsort(-confidence[wrong], kind="stable")][:_MISTAKES].tolist()
    ]


def _clip(text: str, room: int) -> str:
    return text if len(text) <= room else text[:room] + "…"


def _clip_pieces(pieces: list[tuple[str, float]]) -> list[tuple[str, float]]:
    kept, room = [], _SHOWN_CHARACTERS
    for text, push in pieces:
        kept.append((_clip(text, room), push))
        if (room := room - len(text)) < 0:
            break
    return kept
