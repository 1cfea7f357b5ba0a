"""`fenlei train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import fenlei
from fenlei.cli.options import (
    Assignments,
    Config,
    DataPath,
    Device,
    Encoder,
    GroupColumn,
    Out,
    Seed,
    Slim,
    Threads,
    TimeColumn,
    Vectors,
    parse_assignments,
    reads_data,
)
from fenlei.cli.terminal import (
    TerminalProgress,
    command_line,
    console,
    labels_table,
    scores_table,
    table,
)
from fenlei.workflows.inputs import Reading

_WEAKEST = 3


def _for_auto(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="With --model auto")


@reads_data
def train(
    data: DataPath,
    *,
    out: Out,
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
    time_budget: Annotated[str | None, _for_auto("20m", "Time for the whole run.")] = None,
    unlabeled: Annotated[Path | None, _for_auto("FILE", "More texts, without labels.")] = None,
    min_rate: Annotated[float | None, _for_auto("N", "Texts per second to reach.")] = None,
    max_size: Annotated[str | None, _for_auto("50MB", "The largest model wanted.")] = None,
    seed: Seed = 0,
    group_column: GroupColumn = None,
    time_column: TimeColumn = None,
    threads: Threads = None,
    device: Device = "auto",
    slim: Slim = False,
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
        time_budget=time_budget,
        unlabeled=unlabeled,
        min_rate=min_rate,
        max_size=max_size,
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
    if trials := trained.manifest.trials:
        rows = ([one.name, one.outcome, f"{one.seconds:.0f} s", *one.cells()] for one in trials)
        show(table(["tried", "outcome", "time", "dev", "texts/s", "size"], rows, left=2), "")
    show(
        scores_table(scores, trained.is_multilabel),
        "",
        labels_table(f"weakest on {split}", weakest),
        "",
    )
    show(f"Saved {trained.manifest.recipe} in {out}. Next:")
    show("  " + command_line("fenlei", "predict", out, "主队加时赛逆转夺冠"))
