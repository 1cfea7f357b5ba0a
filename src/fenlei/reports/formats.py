"""Figures as people read them, alike in the terminal and on the pages."""

from pathlib import PurePath

from fenlei.evaluation.change import Change, ChangedText, LabelChange
from fenlei.evaluation.comparison import Comparison, Difference, Spread
from fenlei.evaluation.significance import Interval

STANDING_HEADINGS = ("model", "accuracy %", "macro-F1 %", "runs", "training", "texts/s", "size")


def standing_rows(comparison: Comparison) -> list[list[str]]:
    return [
        [
            model.name,
            _spread(model.accuracy),
            _spread(model.macro_f1),
            str(len(model.folders)),
            _duration(model.train_seconds),
            rounded(model.texts_per_second),
            f"{model.size_bytes / 1e6:.1f} MB",
        ]
        for model in comparison.models
    ]


DIFFERENCE_HEADINGS = ("model", "against", "accuracy", "points", "macro-F1", "points")


def difference_row(found: Difference) -> list[str]:
    scores = (found.accuracy, found.macro_f1)
    cells = (cell for score in scores for cell in (score.verdict, points(score)))
    return [found.model, found.against, *cells]


def method(comparison: Comparison) -> str:
    rows, pairs = f"On {comparison.test_rows:,} test rows", len(comparison.differences)
    if comparison.passed is not None:
        return f"{rows}. Intervals are at {comparison.level:.0%}, and allow for the choice of rows."
    return (
        f"{rows}; ± is the standard deviation between seeds. "
        f"Intervals allow for rows and seeds, and for each score hold together at "
        f"{comparison.level:.0%} over all {pairs} comparisons."
    )


def change_summary(comparison: Comparison, change: Change) -> str:
    pair = [model for model in comparison.models if model.name in (change.old, change.new)]
    has_seeds = any(len(model.folders) > 1 for model in pair)
    return (
        f"From {change.old} (old) to {change.new} (new){', at the first seed' * has_seeds}: "
        f"{len(change.newly_wrong):,} newly wrong and {len(change.newly_right):,} newly right."
    )


LABEL_HEADINGS = ("label", "verdict", "F1 points", "F1 %", "rows", "right", "wrongly given")


def label_row(one: LabelChange) -> list[str]:
    old, new = one.old, one.new
    judged = ["no rows", "", ""]
    if one.f1 is not None and old.f1 is not None and new.f1 is not None:
        judged = [one.verdict, f"{one.f1 * 100:+.1f}", f"{old.f1 * 100:.1f} → {new.f1 * 100:.1f}"]
    return [
        one.label,
        *judged,
        f"{one.rows:,}",
        f"{old.right:,} → {new.right:,}",
        f"{old.wrongly_given:,} → {new.wrongly_given:,}",
    ]


TEXT_HEADINGS = ("where", "text", "true", "old", "new")


def text_rows(change: Change) -> dict[str, list[list[str]]]:
    """By title."""
    groups = {"Newly wrong": change.newly_wrong, "Newly right": change.newly_right}
    return {title: list(map(_text_row, texts)) for title, texts in groups.items()}


def _text_row(one: ChangedText) -> list[str]:
    path = PurePath(one.file)
    where = f"{path.name}:{one.line}"
    if one.line is None:  # a file in class folders, or data in memory
        where = "/".join(path.parts[-2:]) if path.parent.name else f"test row {one.row}"
    labels = (", ".join(names) or "(none)" for names in (one.labels, one.old, one.new))
    return [where, one.text, *labels]


def _spread(spread: Spread) -> str:
    return f"{spread.mean * 100:.2f}" + ("" if spread.sd is None else f" ± {spread.sd * 100:.2f}")


points = Interval.points


def rounded(timing: float) -> str:
    """Two significant digits, which is all that a timing can support."""
    return f"{float(f'{timing:.2g}'):,.10g}"


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "saved"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} min"
