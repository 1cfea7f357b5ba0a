"""`fenlei explain`."""

import sys
from typing import Annotated

from rich.text import Text
from typer import Argument, Option

import fenlei
from fenlei.cli.options import AsJson, ModelFolder
from fenlei.cli.terminal import console, one_line, table
from fenlei.tables.writers import json_line

_MOST_SPANS = 10


def explain(
    folder: ModelFolder,
    text: Annotated[str, Argument(metavar="TEXT")],
    label: Annotated[str | None, Option(help="Explain this label, not the answer.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show which parts of a text pushed toward the answer, and which against it."""
    found = fenlei.load(folder).explain(text, label=label)
    show = console().print
    if as_json:
        sys.stdout.write(json_line(found.to_dict()))
    elif found.label is None:
        show("No answer: the text holds nothing that the model knows.")
    else:
        show(f"{one_line(found.label)} {found.score:.1%}")
        show(
            Text.assemble(*((one_line(piece), _style(push)) for piece, push in found.pieces())), ""
        )
        rows = (
            [span.text, "toward" if span.weight > 0 else "against", f"{span.weight:+.2f}"]
            for span in found.spans[:_MOST_SPANS]
        )
        show(table(["span", "push", f"weight ({found.method})"], rows, left=2))


def _style(push: float) -> str:
    if not push:
        return ""
    return ("reverse " if abs(push) > 0.5 else "underline ") + ("blue" if push > 0 else "red")
