"""From a file or standard input to text, streaming."""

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
from fenlei.tables import limits

STDIN = Path("-")
COMPRESSED_ENDING = r"(?:\.gz|\.bz2|\.xz)?$"

_SAMPLE_BYTES = 200_000
_UNPACKED_AHEAD = 16_000_000
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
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
    """Read it once, by `lines` or by `read`. `start` is a look at its beginning."""

    name: str
    suffix: str  # in lower case, and without that of the compression
    start: str
    text: io.TextIOWrapper
    share_read: ShareRead | None  # None for a pipe

    def lines(self) -> Iterator[Line]:
        """Numbered from 1, with their line ends."""
        number = 0
        with _explained(self.name):
            while line := self.text.readline(limits.RECORD_CHARACTERS + 1):
                number += 1
                if len(line) > limits.RECORD_CHARACTERS:
                    raise limits.record_too_long(self.name, number)
                if _UNDECODED in line:
                    raise self._undecodable(number)
                yield number, line.removeprefix("\ufeff")  # joined files have a mark at each joint

    def read(self, size: int, line: int = 1) -> str:
        """The next characters, which start on `line`."""
        with _explained(self.name):
            chunk = self.text.read(size)
        if _UNDECODED in chunk:
            raise self._undecodable(line + chunk.count("\n", 0, chunk.index(_UNDECODED)))
        return chunk

    def _undecodable(self, line: int) -> DataError:
        return DataError(
            f"{self.name}, line {line}: holds bytes that are not {self.text.encoding} text. Mend "
            "the line, or name the file's encoding, as in `encoding='gb18030'`."
        )


@contextmanager
def open_source(path: Path, encoding: str | None) -> Iterator[Source]:
    name = "standard input" if path == STDIN else str(path)
    with ExitStack() as stack:
        with _explained(name):
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            raw = _Replay(name, file)
            for magic, unpack in _COMPRESSIONS.items():
                if re.match(magic, raw.sample):
                    raw = _Replay(name, unpack(raw), packed=raw)
            encoding = encoding or _detect_encoding(raw.sample)
            start = raw.sample.decode(encoding, "replace").removeprefix("\ufeff")
        text = io.TextIOWrapper(io.BufferedReader(raw), encoding, "fenlei.mark", newline="")
        size = path.stat().st_size if path.is_file() else 0
        share_read = (lambda: file.tell() / size) if size else None
        yield Source(name, suffix_of(path), start, text, share_read)


def suffix_of(path: Path) -> str:
    return Path(re.sub(COMPRESSED_ENDING, "", path.name.lower())).suffix


def _detect_encoding(sample: bytes) -> str:
    import chardet

    found = chardet.detect(
        re.sub(rb"\0{4,}", b"", sample),  # padding, which would pass for binary data
        include_encodings=("ascii", *_ENCODINGS),
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return (found["encoding"] or "utf-8").replace("ascii", "utf-8")  # more may come further down


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise DataError(
            f"{name}: the compressed data is damaged ({error}). Get it again."
        ) from None
    except OSError as error:
        raise DataError(f"{name}: {error.strerror or error}. Check the path and file.") from None
    except UnicodeError as error:
        raise DataError(f"{name}: {error}. Name another `encoding=`.") from None


class _Replay(io.RawIOBase):
    """A stream whose first bytes can be looked at before it is read, as a pipe cannot seek."""

    def __init__(self, name: str, stream: IO[bytes], packed: "_Replay | None" = None) -> None:
        # Unpacking well ahead shows a decompression bomb before any of its lines is parsed.
        first = stream.read(_UNPACKED_AHEAD if packed else _SAMPLE_BYTES)
        self.sample = first[:_SAMPLE_BYTES]
        self._name, self._packed = name, packed
        self._first, self._rest = io.BytesIO(first), stream
        self._count = 0
        self._check(len(first))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), 8192)  # so that the count stays close
        chunk = self._first.read(size) or self._rest.read(size)
        buffer[: len(chunk)] = chunk
        self._count += len(chunk)
        self._check(self._count)
        return len(chunk)

    def _check(self, unpacked: int) -> None:
        if self._packed:
            limits.check_unpacking(self._name, self._packed._count, unpacked)
