"""From a file or standard input to numbered lines, streaming."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from fenlei.errors import DataError

STDIN = Path("-")
MOST_RECORD_CHARACTERS = 10_000_000

_SAMPLE_BYTES = 200_000
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
# Undecodable bytes become a character that no decoder yields, so that their line can be named.
_UNDECODED = "\udfff"
codecs.register_error("fenlei.mark", lambda error: (_UNDECODED, error.end))

Line = tuple[int, str]


@dataclass(frozen=True)
class Source:
    name: str
    suffix: str  # in lower case, and without `.gz`
    encoding: str
    lines: Iterator[Line]  # numbered from 1, with their line ends
    file: IO[bytes]


@contextmanager
def open_source(path: Path, encoding: str | None) -> Iterator[Source]:
    name = "standard input" if path == STDIN else str(path)
    with ExitStack() as stack:
        with _explained(name):
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            stream, sample = _peek(file)
            if sample.startswith(b"\x1f\x8b"):
                stream, sample = _peek(gzip.GzipFile(fileobj=stream))
        encoding = encoding or detect_encoding(sample)
        text = io.TextIOWrapper(stream, encoding, errors="fenlei.mark", newline="")
        yield Source(name, suffix_of(path), encoding, _lines(name, text), file)


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def detect_encoding(sample: bytes) -> str:
    import chardet

    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )
    return found["encoding"] or "utf-8"


def _lines(name: str, text: io.TextIOWrapper) -> Iterator[Line]:
    number = 0
    with _explained(name):
        while line := text.readline(MOST_RECORD_CHARACTERS + 1):
            number += 1
            if len(line) > MOST_RECORD_CHARACTERS:
                raise DataError(
                    f"{name}, line {number}: longer than the limit of {MOST_RECORD_CHARACTERS:,} "
                    "characters for a record. Put each text on a line of its own."
                )
            if _UNDECODED in line:
                raise DataError(
                    f"{name}, line {number}: holds bytes that are not {text.encoding} text. Mend "
                    "the line, or name the file's encoding, as in --encoding gb18030."
                )
            yield number, line.removeprefix("\ufeff")  # joined files have a mark at each joint


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{name}: the gzip data is damaged ({error}). Fetch it again.") from None
    except OSError as error:
        raise DataError(f"{name}: {error.strerror}. Check the path.") from None
    except UnicodeError as error:
        raise DataError(f"{name}: {error}. Name another --encoding.") from None


def _peek(stream: IO[bytes] | gzip.GzipFile) -> tuple[IO[bytes], bytes]:
    """The stream's first bytes, and a stream that starts over. A pipe cannot seek."""
    sample = stream.read(_SAMPLE_BYTES)
    return io.BufferedReader(_Replay(sample, stream)), sample


class _Replay(io.RawIOBase):
    def __init__(self, sample: bytes, rest: IO[bytes] | gzip.GzipFile) -> None:
        self._sample, self._rest = io.BytesIO(sample), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._sample.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)
