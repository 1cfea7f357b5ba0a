"""The route that takes a file and gives it back labelled."""

import asyncio
import json
import re
import tempfile
import time
import warnings
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import FastAPI, Query, Request, Response

from fenlei.errors import FenleiError, FenleiWarning
from fenlei.inference.model import Model
from fenlei.prediction.output import texts_for, write_answers
from fenlei.progress import Bounded, OutOfTime, Progress
from fenlei.serve.metrics import Metrics
from fenlei.tables.options import Reading
from fenlei.tables.source import suffix_of
from fenlei.task import Choice
from fenlei.web import limits
from fenlei.web.limits import Refusal, too_busy
from fenlei.web.replies import spelled

Format = Literal["csv", "tsv", "jsonl", "xlsx", "parquet"]

_SAME_FORMAT = {".tsv": "tsv", ".xlsx": "xlsx", ".parquet": "parquet"} | dict.fromkeys(
    (".json", ".jsonl", ".ndjson"), "jsonl"
)
_BINARY = "application/octet-stream"
_CONTENT = {"content": {_BINARY: {"schema": {"type": "string", "format": "binary"}}}}
_NOTES_HEADER = "Fenlei-Notes"
_NOTE_CHARACTERS, _MOST_NOTES = 100, 3  # proxies allow about 4 kB for all headers


class _Notes(Progress):
    def __init__(self) -> None:
        self.lines: list[str] = []

    def note(self, message: str) -> None:
        self.lines.append(message)


def add_upload_route(app: FastAPI, model: Model, metrics: Metrics) -> None:
    busy = asyncio.Lock()

    @app.post(
        "/v1/file",
        response_class=Response,
        responses={200: _CONTENT},
        openapi_extra={"requestBody": _CONTENT},
    )
    async def label_file(
        request: Request,
        name: Annotated[str, Query(max_length=255, description="The file's name.")] = "texts",
        format: Annotated[Format | None, Query(description="Else the file's own, or csv.")] = None,
        text_column: Annotated[list[str] | None, Query()] = None,
        sheet: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        header: bool | None = None,
    ) -> Response:
        """The body is a file. The reply is its rows with `label` and `score`.

        The header `Fenlei-Notes` says how the file was read, as a JSON list.
        """
        if busy.locked():
            raise too_busy("Another file is being labelled", 5)
        reading = Reading(
            text_columns=text_column or (),
            sheet=sheet,
            encoding=encoding,
            delimiter=delimiter,
            header=header,
        )
        async with busy:  # it has a thread of its own, so that short requests need not wait
            body = request.state.body
            return await asyncio.to_thread(_label, model, metrics, body, name, format, reading)


def _label(
    model: Model, metrics: Metrics, body: bytes, name: str, form: str | None, reading: Reading
) -> Response:
    suffix = suffix_of(Path(name))
    form = form or _SAME_FORMAT.get(suffix, "csv")
    notes = _Notes()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", FenleiWarning)
        # Of the client's name only a plain ending is kept, as it helps to recognise the format.
        source = Path(folder, "input" + suffix * bool(re.fullmatch(r"\.[a-z]{1,8}", suffix)))
        output = Path(folder, f"output.{form}")
        labelled = re.sub(r"\W+", "_", Path(name).stem) + f"-labelled.{form}"

        def public(message: object) -> str:
            return spelled(str(message)).replace(str(source), name).replace(str(output), labelled)

        source.write_bytes(body)
        progress = Bounded(notes, time.monotonic() + limits.FILE_SECONDS)
        try:
            with texts_for(model, source, reading, progress) as stream:
                write_answers(model, stream, output, Choice(), metrics.count)
        except FenleiError as error:
            raise Refusal(422, public(error)) from None
        except OutOfTime:
            raise Refusal(
                413,
                f"{name}: labelling it takes longer than the limit of {limits.FILE_SECONDS} s. "
                "Send it in parts, or use `fenlei predict`.",
            ) from None
        lines = [*notes.lines, *(warning.message for warning in heard)]
        shown = [public(line)[:_NOTE_CHARACTERS] for line in lines[:_MOST_NOTES]]
        shown += [f"And {len(lines) - _MOST_NOTES:,} more warnings."] * (len(lines) > _MOST_NOTES)
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(labelled)}",
            _NOTES_HEADER: json.dumps(shown),
        }
        return Response(output.read_bytes(), headers=headers, media_type=_BINARY)
