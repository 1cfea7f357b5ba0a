"""Scores as tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.table import Column, Table

from fenlei.cli.terminal import one_line


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> Table:
    """The first `left` columns hold words; the rest, numbers."""
    columns = [
        Column(heading, justify="left" if place < left else "right", overflow="fold")
        for place, heading in enumerate(headings)
    ]
    made = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        made.add_row(*map(one_line, row))
    return made


def scores_table(splits: Mapping[str, Mapping[str, Any]], is_multilabel: bool) -> Table:
    shown = {"accuracy": "accuracy", "macro_f1": "macro-F1"}
    if is_multilabel:
        shown = {"micro_f1": "micro-F1", "macro_f1": "macro-F1", "accuracy": "whole set right"}
    return table(
        ["", "rows", *shown.values(), "calibration error"],
        (
            [name, f"{s['rows']:,}", *(f"{s[key]:.2%}" for key in shown), f"{s['ece']:.3f}"]
            for name, s in splits.items()
        ),
    )


def labels_table(heading: str, per_label: Iterable[tuple[str, Mapping[str, Any]]]) -> Table:
    return table(
        [heading, "rows", "precision", "recall", "F1"],
        (
            [label, f"{s['support']:,}", *(f"{s[n]:.1%}" for n in ("precision", "recall", "f1"))]
            for label, s in per_label
        ),
    )
