"""`fenlei distill`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fenlei
from fenlei.cli import options
from fenlei.cli.options import parse_assignments
from fenlei.cli.terminal import TerminalProgress, console, table
from fenlei.workflows.inputs import Reading
from fenlei.zoo.registry import CASCADE_HAND_ON, NGRAM


@options.reads_data
def distill(
    teacher: Annotated[Path, Argument(metavar="TEACHER_DIR", help="A saved model.")],
    *,
    unlabeled: Annotated[Path, Option(metavar="FILE", help="Texts for the teacher to label.")],
    out: options.Out,
    model: Annotated[str, Option(help="The student: a name from `fenlei models`.")] = NGRAM.name,
    data: Annotated[Path | None, Option(help="Labelled data, to learn from and score on.")] = None,
    cascade: Annotated[
        bool, Option("--cascade", help="Save both; the teacher gets the least certain texts.")
    ] = False,
    hand_on: Annotated[
        float, Option(help="The largest share of texts that a cascade hands on.")
    ] = CASCADE_HAND_ON,
    cache: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the teacher's answers here for later runs.")
    ] = None,
    assignments: options.Assignments = None,
    config: options.Config = None,
    seed: options.Seed = 0,
    group_column: options.GroupColumn = None,
    time_column: options.TimeColumn = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    slim: options.Slim = False,
    as_json: options.AsJson = False,
    reading: Reading,
) -> None:
    """Move a slow model's knowledge into a fast one, through unlabelled texts."""
    result = fenlei.distill(
        teacher,
        unlabeled,
        out,
        model=model,
        data=data,
        cascade=cascade,
        hand_on=hand_on,
        cache=cache,
        settings=parse_assignments(assignments or []),
        config=config,
        seed=seed,
        group_column=group_column,
        time_column=time_column,
        threads=threads,
        device=device,
        slim=slim,
        progress=TerminalProgress(),
        **reading,
    )
    report, show = result.manifest.distillation, console().print
    assert report is not None
    if as_json:
        show(report.model_dump_json())
        return
    score = "micro-F1" if result.is_multilabel else "accuracy"
    rows = ([one.name, f"{one.agreement:.2%}", *one.cells()] for one in report.models)
    show(table(["", "agreement", score, "texts/s", "size"], rows), "")
    show(f"Measured on {report.rows:,} {report.measured_on} rows.")
    if data is None:
        show("Accuracy is not measured: give labelled rows with --data.")
    if (share := report.models[-1].handed_on) is not None:
        show(f"The cascade hands {share:.1%} of them on to the teacher.")
    show(f"Saved the {report.models[-1].name} in {out}.")
