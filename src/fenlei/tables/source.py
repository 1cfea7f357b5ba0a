"""From a file or standard input to text, streaming."""

import bz2
import gzip
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from fenlei.errors import DataError
from fenlei.tables import limits
from fenlei.tables.archives import ZIP_FAULTS, AnyPath, Member, damaged, not_a_table, stored_size
from fenlei.tables.decoding import (
    MARK_FAULTS,
    SAMPLE_BYTES,
    UNDECODED,
    binary_kind,
    detect_encoding,
)

STDIN = Path("-")
COMPRESSED_ENDING = r"(?:\.gz|\.bz2|\.xz)?$"

_JOINT = re.compile("(?<![^\\r\\n])\\ufeff")
_LONE_RETURN = re.compile("\r(?!\n)")
_UNPACKED_AHEAD = 16_000_000
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}

Line = tuple[int, str]
ShareRead = Callable[[], float]


@dataclass
class Source:
    """Read it once, by lines or by `read`. `start` is a look at its beginning."""

    name: str
    suffix: str  # in lower case, and without that of the compression
    start: str
    text: io.TextIOWrapper
    share_read: ShareRead | None  # None for a pipe
    is_guessed: bool = True  # its encoding
    lines_read: int = 0

    def lines(self) -> Iterator[Line]:
        """Numbered from 1, with their line ends."""
        with _explained(self.name):
            while line := self.text.readline(limits.RECORD_CHARACTERS + 1):
                self.lines_read = number = self.lines_read + 1
                if len(line) > limits.RECORD_CHARACTERS:
                    raise limits.record_too_long(self.name, number)
                if UNDECODED in line:
                    raise self._undecodable(number, line)
                yield number, line.removeprefix("\ufeff")  # joined files have a mark at each joint

    def read_lines(self, size: int) -> str:
        """The next of `lines` as one string, about `size` characters of them."""
        with _explained(self.name):
            text = self.text.read(size) + self.text.readline(limits.RECORD_CHARACTERS + 1)
        if UNDECODED in text:
            raise self._undecodable(self.lines_read + 1, text)
        self.lines_read += _line_ends(text) + (not text.endswith(("\n", "\r")))
        before_last = max(text.rfind("\n", 0, size), text.rfind("\r", 0, size))
        if len(text) - 1 - before_last > limits.RECORD_CHARACTERS:
            raise limits.record_too_long(self.name, self.lines_read)
        return _JOINT.sub("", text) if "\ufeff" in text else text

    def read(self, size: int, line: int = 1) -> str:
        """The next characters, which start on `line`."""
        with _explained(self.name):
            chunk = self.text.read(size)
        if UNDECODED in chunk:
            raise self._undecodable(line, chunk)
        return chunk

    def _undecodable(self, line: int, text: str) -> DataError:
        before, _, after = text.partition(UNDECODED)
        line += _line_ends(before)
        other = ", or name the file's `encoding=` if it is another" * self.is_guessed
        return DataError(
            f"{self.name}, line {line}: holds bytes that are not {self.text.encoding} text, "
            f"starting with the byte 0x{after[:2]}. Mend the line{other}."
        )


def _line_ends(text: str) -> int:
    lone = len(_LONE_RETURN.findall(text)) if "\r" in text else 0
    return text.count("\n") + lone


@contextmanager
def open_source(
    path: AnyPath, encoding: str | None, detect: Callable[[bytes], str] = detect_encoding
) -> Iterator[Source]:
    name = "standard input" if path == STDIN else str(path)
    with ExitStack() as stack:
        with _explained(name):
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            size = stored_size(path)
            raw = stored = _Replay(name, file)

            def packed() -> int:
                return min(stored.count, size) if isinstance(path, Member) else stored.count

            for magic, unpack in _COMPRESSIONS.items():
                if re.match(magic, raw.sample):
                    raw = _Replay(name, unpack(raw), packed)
            if kind := binary_kind(raw.sample):
                raise not_a_table(name, kind)
            used = encoding or detect(raw.sample)
            start = raw.sample.decode(used, "replace").removeprefix("\ufeff")
        text = io.TextIOWrapper(io.BufferedReader(raw), used, MARK_FAULTS, newline="")
        share_read = (lambda: file.tell() / size) if size and isinstance(path, Path) else None
        yield Source(name, suffix_of(path), start, text, share_read, not encoding)


def suffix_of(path: AnyPath) -> str:
    return Path(re.sub(COMPRESSED_ENDING, "", path.name.lower())).suffix


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, lzma.LZMAError, *ZIP_FAULTS) as error:
        raise damaged(name, error) from None
    except OSError as error:
        raise DataError(f"{name}: {error.strerror or error}. Check the path and file.") from None
    except UnicodeError as error:
        raise DataError(f"{name}: {error}. Name another `encoding=`.") from None


class _Replay(io.RawIOBase):
    """A stream whose first bytes can be looked at before it is read, as a pipe cannot seek."""

    def __init__(
        self, name: str, stream: IO[bytes], packed: Callable[[], int] | None = None
    ) -> None:
        # Unpacking well ahead shows a decompression bomb before any of its lines is parsed.
        first = stream.read(_UNPACKED_AHEAD if packed else SAMPLE_BYTES)
        self.sample = first[:SAMPLE_BYTES]
        self._name, self._packed = name, packed
        self._first, self._rest = io.BytesIO(first), stream
        self.count = 0
        self._check(len(first))

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), 8192)  # so that the count stays close
        chunk = self._first.read(size) or self._rest.read(size)
        buffer[: len(chunk)] = chunk
        self.count += len(chunk)
        self._check(self.count)
        return len(chunk)

    def _check(self, unpacked: int) -> None:
        if self._packed:
            limits.check_unpacking(self._name, self._packed(), unpacked)
