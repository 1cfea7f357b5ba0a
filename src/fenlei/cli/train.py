"""`fenlei train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import fenlei
from fenlei.cli.options import (
    Assignments,
    Config,
    DataPath,
    Device,
    Encoder,
    GroupColumn,
    Threads,
    TimeColumn,
    Vectors,
    reads_data,
)
from fenlei.cli.tables import labels_table, scores_table
from fenlei.cli.terminal import TerminalProgress, command_line, console
from fenlei.config import parse_assignments
from fenlei.workflows.inputs import Reading

_WEAKEST = 3


@reads_data
def train(
    data: DataPath,
    *,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to save the model in.")],
    model: Annotated[str | None, Option(help="A name from `fenlei models`.")] = None,
    dev: Annotated[Path | None, Option(help="Rows to tune on; held out if not given.")] = None,
    assignments: Assignments = None,
    config: Config = None,
    encoder: Encoder = None,
    vectors: Vectors = None,
    init_from: Annotated[
        Path | None, Option(metavar="DIR", help="Start from this saved network.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    group_column: GroupColumn = None,
    time_column: TimeColumn = None,
    threads: Threads = None,
    device: Device = "auto",
    slim: Annotated[bool, Option("--slim", help="Save only what prediction needs.")] = False,
    reading: Reading,
) -> None:
    """Train a classifier on labelled texts, score it and save it."""
    trained = fenlei.train(
        data,
        model,
        out,
        dev=dev,
        settings=parse_assignments(assignments or []),
        config=config,
        encoder=encoder,
        vectors=vectors,
        init_from=init_from,
        resume=resume,
        group_column=group_column,
        time_column=time_column,
        seed=seed,
        threads=threads,
        device=device,
        slim=slim,
        progress=TerminalProgress(),
        **reading,
    )
    scores = trained.manifest.scores
    split = list(scores)[-1]
    present = [item for item in scores[split]["per_label"].items() if item[1]["support"]]
    weakest = sorted(present, key=lambda item: item[1]["f1"])[:_WEAKEST]
    show = console().print
    show(
        scores_table(scores, trained.is_multilabel),
        "",
        labels_table(f"weakest on {split}", weakest),
        "",
    )
    show(f"Saved {trained.manifest.recipe} in {out}. Next:")
    show("  " + command_line("fenlei", "predict", out, "主队加时赛逆转夺冠"))
