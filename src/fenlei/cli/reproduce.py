"""`fenlei reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fenlei
from fenlei.cli import options
from fenlei.cli.options import parse_assignments
from fenlei.cli.terminal import TerminalProgress, console, one_line, table
from fenlei.workflows.inputs import Reading


@options.reads_data
def reproduce(
    study: Annotated[str, Argument(help="ccnn, gru-capsule, ernie-rcnn or bc-capsnet.")],
    *,
    data: Annotated[Path, Option(metavar="DIR", help="A folder of the study's sets, or one set.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the results; run again to resume.")],
    scale: Annotated[str, Option(help="reduced, for a CPU; or full, for a GPU.")] = "reduced",
    seeds: Annotated[int | None, Option(help="Runs of each model; else the scale's.")] = None,
    assignments: options.Assignments = None,
    encoder: options.Encoder = None,
    ernie: Annotated[
        str | None, Option(metavar="NAME_OR_DIR", help="As --encoder, but only in ERNIE's place.")
    ] = None,
    vectors: options.Vectors = None,
    threads: options.Threads = None,
    device: options.Device = "auto",
    as_json: options.AsJson = False,
    reading: Reading,
) -> None:
    """Rerun a paper's experiments, and give each of its claims a verdict."""
    from fenlei.reports.study_page import CLAIM_HEADINGS, claim_cells
    from fenlei.workflows.reproduce import JSON_FILE, PAGE_FILE

    findings = fenlei.reproduce(
        study,
        data,
        out,
        scale=scale,
        seeds=seeds,
        settings=parse_assignments(assignments or []),
        encoder=encoder,
        ernie=ernie,
        vectors=vectors,
        threads=threads,
        device=device,
        progress=TerminalProgress(),
        **reading,
    )
    show = console().print
    if as_json:
        show(findings.model_dump_json())
        return
    for found in findings.sets:
        show(one_line(f"On {found.name}"), style="bold")
        for line in found.differences:
            show(one_line(line.replace("**", "")))
        rows = ([cell.replace("`", "") for cell in claim_cells(claim)] for claim in found.claims)
        show(table(CLAIM_HEADINGS, rows, left=2), "")
    show(f"Wrote {out / PAGE_FILE} and {out / JSON_FILE}")
