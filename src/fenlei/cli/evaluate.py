"""`fenlei evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import fenlei
from fenlei.cli.options import AsJson, DataPath, ModelFolder, Threads, reads_data
from fenlei.cli.terminal import TerminalProgress, console, labels_table, scores_table
from fenlei.workflows.inputs import Reading


@reads_data
def evaluate(
    folder: ModelFolder,
    data: DataPath,
    *,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a report.")] = None,
    target_precision: Annotated[
        float | None, Option(help="Find the --min-score that gives this precision, such as 0.98.")
    ] = None,
    as_json: AsJson = False,
    threads: Threads = None,
    reading: Reading,
) -> None:
    """Score a saved model on labelled texts; of a folder, on its test split."""
    progress = TerminalProgress()
    model = fenlei.load(folder, threads=threads)
    result = fenlei.evaluate(
        model,
        data,
        report=report,
        target_precision=target_precision,
        progress=progress,
        **reading,
    )
    if report:
        progress.note(f"Wrote {report}")
    scores = result.to_dict()
    show = console().print
    if as_json:
        show(json.dumps(scores, ensure_ascii=False))
        return
    show(
        scores_table({"all": scores}, model.is_multilabel),
        "",
        labels_table("label", scores["per_label"].items()),
    )
    if scores["abstained"]:
        show(f"\n{scores['abstained']:,} texts got no answer, and count as wrong.")
    if result.handed_on is not None:
        show(f"\n{result.handed_on:.1%} of the texts were handed on to the second, slower member.")
    if result.threshold:
        show(f"\n{result.threshold.describe()}")
