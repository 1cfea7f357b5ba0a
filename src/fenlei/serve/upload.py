"""A client's file: a place for it on disk, and messages about it in the client's terms."""

import re
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fenlei.errors import FenleiError, FenleiWarning, respell
from fenlei.progress import Bounded, OutOfTime, Progress
from fenlei.tables.options import Reading
from fenlei.tables.source import suffix_of
from fenlei.web import limits
from fenlei.web.limits import Refusal
from fenlei.web.replies import spelled


class Upload(Progress):
    """`is_for_page` marks the options that a message names, for the page to name its controls."""

    def __init__(self, name: str, body: bytes, reading: Reading, is_for_page: bool) -> None:
        self.name, self.suffix, self.reading = name, suffix_of(Path(name)), reading
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._body, self._is_for_page = body, is_for_page
        self._public_names: dict[str, str] = {}

    @contextmanager
    def opened(self) -> Iterator[tuple[Path, Progress]]:
        """One at a time in a process, as it hears all the process's warnings."""
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", FenleiWarning)
            # Of the client's name only a plain ending is kept, as it helps to recognise the format.
            ending = self.suffix * bool(re.fullmatch(r"\.[a-z]{1,8}", self.suffix))
            source = self.known_as(Path(folder, "input" + ending), self.name)
            source.write_bytes(self._body)
            try:
                yield source, Bounded(self, time.monotonic() + limits.FILE_SECONDS)
            except FenleiError as error:
                raise Refusal(422, self.public(error)) from None
            except OutOfTime:
                raise Refusal(
                    413,
                    f"{self.name}: takes longer than the limit of {limits.FILE_SECONDS} s. "
                    "Send it in parts, or use `fenlei predict`.",
                ) from None
            self.warnings = [self.public(warning.message) for warning in heard]

    def known_as(self, path: Path, name: str) -> Path:
        self._public_names[str(path)] = name
        return path

    def note(self, message: str) -> None:
        self.notes.append(self.public(message))

    def public(self, message: object) -> str:
        text = respell(str(message), _marked) if self._is_for_page else spelled(str(message))
        for path, name in self._public_names.items():
            text = text.replace(path, name)
        return text


def _marked(name: str, value: Any) -> str:
    return f"⟦{name}={'' if value is None else value}⟧"
