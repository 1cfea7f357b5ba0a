"""A model's report: one page on where it is right, where it is wrong, and how sure."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.arrays import Bools, Floats, Ints
from fenlei.evaluation.metrics import LEVEL_HEADINGS, Scores, confidence_bins, level_cells
from fenlei.evaluation.significance import macro_by_row, mean_interval, proportion
from fenlei.evaluation.threshold import Threshold, trade_off
from fenlei.reports.charts import Axis, Chart, Point
from fenlei.reports.pages import write_page
from fenlei.task import Outcomes, Task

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
    task: Task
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
        "length": by_length(np.array([len(text) for text in texts]), is_right),
        "reliability": reliability(*outcomes.claims()),
        "precision": precision_by_share(*outcomes.claims(), scores.threshold),
    }
    if history:
        losses = {"train": "train_loss", "dev": "dev_loss"}
        charts["loss"] = by_epoch(history, "loss", losses)
        charts["epochs"] = by_epoch(history, "dev accuracy", {"": "dev_accuracy"})
    write_page(
        path,
        "report.html",
        subject=subject,
        scores=scores,
        accuracy=proportion(int(is_right.sum()), len(is_right)),
        macro_f1=mean_interval(macro_by_row(outcomes)),
        level_headings=LEVEL_HEADINGS,
        levels=level_cells(map(vars, scores.levels)),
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


_LENGTH_GROUPS = 6
_CURVE_POINTS = 200
_FEWEST_ANSWERED = 10  # precision over fewer is mostly chance


def _accuracy_point(x: float, is_right: Bools) -> Point:
    found = proportion(int(is_right.sum()), len(is_right))
    tip = f"{found.value:.1%} of {len(is_right):,} rows"
    return Point(x, found.value, tip, (found.low, found.high))


def by_length(lengths: Ints, is_right: Bools) -> Chart:
    edges = np.quantile(lengths, np.arange(1, _LENGTH_GROUPS) / _LENGTH_GROUPS)
    groups = np.searchsorted(edges, lengths)
    members = [groups == group for group in np.unique(groups)]
    names = [
        "–".join(dict.fromkeys(map(str, (lengths[rows].min(), lengths[rows].max()))))
        for rows in members
    ]
    points = [_accuracy_point(place, is_right[rows]) for place, rows in enumerate(members)]
    ends = [end for point in points for end in point.span or ()]
    return Chart(
        Axis.steps("characters", names), Axis.linear("accuracy", ends, percent=True), {"": points}
    )


def reliability(confidence: Floats, is_right: Bools) -> Chart:
    bins = np.where(confidence > 0, confidence_bins(confidence), -1)
    points = [
        _accuracy_point(float(confidence[bins == n].mean()), is_right[bins == n])
        for n in np.unique(bins[bins >= 0])
    ]
    x, y = (Axis.linear(title, [0, 1], percent=True) for title in ("score", "accuracy"))
    return Chart(x, y, {"": points}, guide=[Point(0, 0), Point(1, 1)])


def precision_by_share(confidence: Floats, is_right: Bools, chosen: Threshold | None) -> Chart:
    thresholds, answered, right = trade_off(confidence, is_right)
    usable = np.flatnonzero(answered >= min(_FEWEST_ANSWERED, answered.max(initial=0)))
    points = [
        Point(
            answered[i] / len(confidence),
            right[i] / answered[i],
            f"minimum score {thresholds[i]:.4f}",
        )
        for i in usable[::-1][:: len(usable) // _CURVE_POINTS + 1]
    ]
    target = chosen.target_precision if chosen else 1.0
    return Chart(
        Axis.linear("share answered", [0, 1], percent=True),
        Axis.linear("precision", [target, 1, *(point.y for point in points)], percent=True),
        {"": points},
        dots=len(points) < 2,
        guide=[Point(0, target), Point(1, target)] if chosen else [],
    )


def by_epoch(history: Sequence[Mapping[str, float]], title: str, keys: Mapping[str, str]) -> Chart:
    """`keys` maps each line's name to its key in the history."""
    series = {
        name: [Point(place, epoch[key], f"{epoch[key]:.4f}") for place, epoch in enumerate(history)]
        for name, key in keys.items()
    }
    values = [point.y for points in series.values() for point in points]
    epochs = Axis.steps("epoch", [str(place + 1) for place in range(len(history))])
    return Chart(epochs, Axis.linear(title, values, percent=title != "loss"), series)
