"""From a file or standard input to numbered lines, streaming."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from fenlei.errors import DataError

STDIN = Path("-")
MOST_RECORD_CHARACTERS = 10_000_000

COMPRESSED_ENDING = r"(?:\.gz|\.bz2|\.xz)?$"

_SAMPLE_BYTES = 200_000
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
# Undecodable bytes become a character that no decoder yields, so that their line can be named.
_UNDECODED = "\udfff"
codecs.register_error("fenlei.mark", lambda error: (_UNDECODED, error.end))

Line = tuple[int, str]
ShareRead = Callable[[], float]


@dataclass(frozen=True)
class Source:
    name: str
    suffix: str  # in lower case, and without that of the compression
    encoding: str
    lines: Iterator[Line]  # numbered from 1, with their line ends
    share_read: ShareRead | None  # None for a pipe


@contextmanager
def open_source(path: Path, encoding: str | None) -> Iterator[Source]:
    name = "standard input" if path == STDIN else str(path)
    with ExitStack() as stack:
        with _explained(name):
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            stream, sample = _peek(file)
            for magic, unpack in _COMPRESSIONS.items():
                if re.match(magic, sample):
                    stream, sample = _peek(unpack(stream))
        encoding = encoding or detect_encoding(sample)
        text = io.TextIOWrapper(stream, encoding, errors="fenlei.mark", newline="")
        size = path.stat().st_size if path.is_file() else 0
        share_read = (lambda: file.tell() / size) if size else None
        yield Source(name, suffix_of(path), encoding, _lines(name, text), share_read)


def suffix_of(path: Path) -> str:
    return Path(re.sub(COMPRESSED_ENDING, "", path.name.lower())).suffix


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
    except (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(
            f"{name}: the compressed data is damaged ({error}). Fetch it again."
        ) from None
    except OSError as error:
        raise DataError(f"{name}: {error.strerror or error}. Check the path and file.") from None
    except UnicodeError as error:
        raise DataError(f"{name}: {error}. Name another --encoding.") from None


def _peek(stream: IO[bytes]) -> tuple[IO[bytes], bytes]:
    """The stream's first bytes, and a stream that starts over. A pipe cannot seek."""
    sample = stream.read(_SAMPLE_BYTES)
    return io.BufferedReader(_Replay(sample, stream)), sample


class _Replay(io.RawIOBase):
    def __init__(self, sample: bytes, rest: IO[bytes]) -> None:
        self._sample, self._rest = io.BytesIO(sample), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self._sample.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(chunk)] = chunk
        return len(chunk)
