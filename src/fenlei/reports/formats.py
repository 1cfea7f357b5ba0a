"""Figures as people read them, alike in the terminal and on the pages."""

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
    return (
        f"On {comparison.test_rows:,} test rows; ± is the standard deviation between seeds. "
        f"Intervals allow for rows and seeds, and for each score hold together at "
        f"{comparison.level:.0%} over all {len(comparison.differences)} comparisons."
    )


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
