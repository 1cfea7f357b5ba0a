"""The public surface, as lines of text: `python tests/surface.py` adds today's to the snapshot.

A line is a promise to users, so the snapshot only ever grows.
"""

import dataclasses
import inspect
import json
import typing
from pathlib import Path

import typer
from pydantic import BaseModel
from typer.testing import CliRunner

import fenlei
from fenlei.cli.app import app
from fenlei.serve.app import create_app
from fenlei.web.limits import Limits

FIXTURES = Path(__file__).parent / "fixtures"
SNAPSHOT = FIXTURES / "surface.txt"


def _arguments(name, function):
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        if one.name.startswith("_"):
            continue
        if one.kind is one.VAR_KEYWORD:
            for keywords in typing.get_args(one.annotation):
                yield from (f"{name}({key}=)" for key in keywords.__annotations__)
            continue
        yield f"{name}({one.name}=)"
        if one.kind is one.POSITIONAL_OR_KEYWORD:
            yield f"{name}({place}: {one.name})"
        if isinstance(one.default, str | int | float | None):
            yield f"{name}({one.name}={one.default!r})"


def _fields(name, kind):
    """Those of a result, and of the results inside it."""
    if isinstance(kind, type) and (dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel)):
        names = getattr(kind, "model_fields", None) or kind.__dataclass_fields__
        hints = typing.get_type_hints(kind)
        for field in names:
            yield f"{name}.{field}"
            yield from _fields(f"{name}.{field}", hints[field])
    for inner in typing.get_args(kind):
        yield from _fields(name, inner)


def _python():
    for name in fenlei.__all__:
        found = getattr(fenlei, name)
        yield name
        yield from _fields(name, found)
        if not inspect.isclass(found):
            yield from _arguments(name, found)
            continue
        for member, value in vars(found).items():
            is_made = member == "__init__" and not dataclasses.is_dataclass(found)
            if (is_made or not member.startswith("_")) and member != "model_config":
                yield f"{name}.{member}"
                if inspect.isfunction(value):
                    yield from _arguments(f"{name}.{member}", value)
    yield from _fields(
        "Model.manifest", typing.get_type_hints(fenlei.Model.manifest.fget)["return"]
    )


def _flags(name, command):
    yield name
    for option in command.params:
        flags = [flag for flag in (*option.opts, *option.secondary_opts) if flag.startswith("-")]
        yield from (f"{name} {flag}" for flag in flags)
    for inner, subcommand in getattr(command, "commands", {}).items():
        yield from _flags(f"{name} {inner}", subcommand)


def _routes():
    described = create_app(fenlei.load(FIXTURES / "format-1" / "ngram"), Limits()).openapi()
    for path, operations in described["paths"].items():
        for method, operation in operations.items():
            yield f"{method.upper()} {path}"
            for parameter in operation.get("parameters", ()):
                yield f"{method.upper()} {path}?{parameter['name']}"
    for name, schema in described["components"]["schemas"].items():
        yield from (f"body {name}.{field}" for field in schema["properties"])


def _settings():
    for model in json.loads(CliRunner().invoke(app, ["models", "--json"]).stdout):
        for section, values in model["settings"].items():
            yield from (f"setting {model['name']} {section}.{field}" for field in values)


def surface():
    return {*_python(), *_flags("fenlei", typer.main.get_command(app)), *_routes(), *_settings()}


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


if __name__ == "__main__":
    SNAPSHOT.write_text("".join(f"{line}\n" for line in sorted(promised() | surface())), "utf-8")
