"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fenlei.errors import SettingsError

ModelFolder = Annotated[Path, Argument(metavar="DIR", help="A saved model.")]
DataPath = Annotated[
    Path, Argument(metavar="DATA", help="A labelled file, a folder of splits, or 'sample'.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads; all cores if not given.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
]
Config = Annotated[Path | None, Option(help="Settings in a TOML file.")]
Encoder = Annotated[str | None, Option(metavar="NAME_OR_DIR", help="A Hugging Face encoder.")]
Vectors = Annotated[Path | None, Option(help="Start from these word2vec text vectors.")]
GroupColumn = Annotated[
    str | None, Option(help="Keep each source or author on one side of a split.")
]
TimeColumn = Annotated[str | None, Option(help="Hold out the newest rows.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to save the model in.")]
Seed = Annotated[int, Option(help="The same seed gives the same model.")]
Slim = Annotated[bool, Option("--slim", help="Save only what prediction needs.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or mps.")]


def _reading_option(name: str, kind: Any, flag: str, text: str) -> inspect.Parameter:
    annotation = Annotated[kind | None, Option(flag, help=text, rich_help_panel="Reading data")]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


_READING = (
    _reading_option("text_columns", list[str], "--text-column", "Name or number; repeat to join."),
    _reading_option("label_column", str, "--label-column", "Name, or number from 1."),
    _reading_option("label_separator", str, "--label-separator", "Joins several labels; or none."),
    _reading_option("sheet", str, "--sheet", "Of a workbook; else the first with a table."),
    _reading_option("encoding", str, "--encoding", "Such as gb18030; recognised if not given."),
    _reading_option(
        "delimiter", str, "--delimiter", "Such as ';' or tab; recognised if not given."
    ),
    _reading_option("header", bool, "--header/--no-header", "Whether a row names the columns."),
)


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which it receives together as `reading`."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {option.name: arguments.pop(option.name) for option in _READING}
        command(reading={k: value for k, value in given.items() if value is not None}, **arguments)

    signature = inspect.signature(command)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    wrapper.__signature__ = signature.replace(parameters=[*own, *_READING])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in (*own, *_READING)}
    return wrapper


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` strings as a mapping. Values stay strings until their field gives them a type."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set {assignment}: no value. Write KEY=VALUE, as in epochs=5.")
        values[key.strip()] = value.strip()
    return values
