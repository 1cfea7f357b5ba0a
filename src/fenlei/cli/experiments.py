"""`fenlei compare` and `fenlei reproduce`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import fenlei
from fenlei.cli import options
from fenlei.cli.options import option
from fenlei.cli.terminal import TerminalProgress, console, table, with_flags

_MOST_DIFFERENCES = 15


@options.trains(
    without="seed slim",
    seeds=option(int, "Runs of each model that is trained.", default=3),
    test=option(Path, "Rows to score on; held out if there are none."),
)
def compare(
    data: options.DataPath,
    *,
    models: Annotated[str, Option(metavar="A,B,C", help="Model names, or saved models' folders.")],
    out: options.Results,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Train models on the same splits, and say which differences are real."""
    from fenlei.reports import formats
    from fenlei.workflows.compare import JSON_FILE, PAGE_FILE

    result = fenlei.compare(data, models, out, progress=TerminalProgress(), **shared)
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
        show(with_flags(line))
    show(f"Wrote {out / PAGE_FILE} and {out / JSON_FILE}")


@options.trains(
    without="config group_column time_column seed slim",
    scale=option(str, "reduced, for a CPU; or full, for a GPU.", default="reduced"),
    seeds=option(int, "Runs of each model; else the scale's."),
    ernie=option(str, "As --encoder, but only in ERNIE's place.", metavar="NAME_OR_DIR"),
)
def reproduce(
    study: Annotated[str, Argument(help="ccnn, gru-capsule, ernie-rcnn or bc-capsnet.")],
    *,
    data: Annotated[Path, Option(metavar="DIR", help="A folder of the study's sets, or one set.")],
    out: options.Results,
    as_json: options.AsJson = False,
    **shared: Any,
) -> None:
    """Rerun a paper's experiments, and give each of its claims a verdict."""
    from fenlei.reports.study_page import CLAIM_HEADINGS, claim_cells
    from fenlei.workflows.reproduce import JSON_FILE, PAGE_FILE

    findings = fenlei.reproduce(study, data, out, progress=TerminalProgress(), **shared)
    show = console().print
    if as_json:
        show(findings.model_dump_json())
        return
    for found in findings.sets:
        show(with_flags(f"On {found.name}"), style="bold")
        for line in found.differences:
            show(with_flags(line.replace("**", "")))
        rows = ([cell.replace("`", "") for cell in claim_cells(claim)] for claim in found.claims)
        show(table(CLAIM_HEADINGS, rows, left=2), "")
    show(f"Wrote {out / PAGE_FILE} and {out / JSON_FILE}")
