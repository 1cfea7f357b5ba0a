"""`fenlei evaluate`."""

import json

import fenlei
from fenlei.cli.options import AsJson, DataPath, ModelFolder, Threads, reads_data
from fenlei.cli.tables import labels_table, scores_table
from fenlei.cli.terminal import TerminalProgress, console
from fenlei.workflows.inputs import Reading


@reads_data
def evaluate(
    folder: ModelFolder,
    data: DataPath,
    *,
    as_json: AsJson = False,
    threads: Threads = None,
    reading: Reading,
) -> None:
    """Score a saved model on labelled texts; of a folder, on its test split."""
    progress = TerminalProgress()
    scores = fenlei.evaluate(folder, data, threads=threads, progress=progress, **reading).to_dict()
    show = console().print
    if as_json:
        show(json.dumps(scores, ensure_ascii=False))
        return
    show(scores_table({"all": scores}), "", labels_table("label", scores["per_label"].items()))
    if scores["abstained"]:
        show(f"\n{scores['abstained']:,} texts got no answer, and count as wrong.")
