"""`fenlei compare`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import fenlei
from fenlei.cli import options
from fenlei.cli.options import parse_assignments
from fenlei.cli.terminal import TerminalProgress, console, one_line, table
from fenlei.workflows.inputs import Reading

_MOST_DIFFERENCES = 15


@options.reads_data
def compare(
    data: options.DataPath,
    *,
    models: Annotated[str, Option(metavar="A,B,C", help="Model names, or saved models' folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the results; run again to resume.")],
    seeds: Annotated[int, Option(help="Runs of each model that is trained.")] = 3,
    test: Annotated[
        Path | None, Option(help="Rows to score on; held out if there are none.")
    ] = None,
    assignments: options.Assignments = None,
    config: options.Config = None,
    encoder: options.Encoder = None,
    vectors: options.Vectors = None,
    group_column: options.GroupColumn = None,
    time_column: options.TimeColumn = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    as_json: options.AsJson = False,
    reading: Reading,
) -> None:
    """Train models on the same splits, and say which differences are real."""
    from fenlei.reports import formats
    from fenlei.workflows.compare import JSON_FILE, PAGE_FILE

    result = fenlei.compare(
        data,
        models,
        out,
        seeds=seeds,
        test=test,
        settings=parse_assignments(assignments or []),
        config=config,
        encoder=encoder,
        vectors=vectors,
        group_column=group_column,
        time_column=time_column,
        threads=threads,
        device=device,
        progress=TerminalProgress(),
        **reading,
    )
    show = console().print
    if as_json:
        show(json.dumps(result.to_dict(), ensure_ascii=False))
        return
    show(table(formats.STANDING_HEADINGS, formats.standing_rows(result)), "")
    differences = result.differences
    if len(differences) > _MOST_DIFFERENCES:  # the page has the rest
        anchors = {differences[0].against, result.models[0].name}
        differences = [found for found in differences if anchors & {found.model, found.against}]
    if differences:
        show(
            table(formats.DIFFERENCE_HEADINGS, map(formats.difference_row, differences), left=2), ""
        )
    failures = [f"{name} failed: {cause}" for name, cause in result.failed.items()]
    for line in (formats.method(result), *result.notes, *failures):
        show(one_line(line))
    show(f"Wrote {out / PAGE_FILE} and {out / JSON_FILE}")
