"""`fenlei rename`."""

from typing import Annotated

from typer import Argument

import fenlei
from fenlei.cli.options import ModelFolder, Out
from fenlei.cli.terminal import TerminalProgress
from fenlei.errors import some


def rename(
    folder: ModelFolder,
    names: Annotated[list[str], Argument(metavar="OLD=NEW...", help="A label and its new name.")],
    *,
    out: Out,
) -> None:
    """Give a model's labels other names. Its answers are otherwise the same."""
    model = fenlei.rename(folder, names, out)
    TerminalProgress().note(f"Saved to {out}, with the labels {some(model.labels, 20)}")
