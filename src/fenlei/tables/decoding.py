"""Whether bytes are text, and in which encoding."""

import codecs
import re
from typing import Any

SAMPLE_BYTES = 200_000
# Undecodable bytes become a character that no decoder yields, and then the first byte in hex.
UNDECODED = "\udfff"
MARK_FAULTS = "fenlei.mark"

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5", "cp1252")
_ASCII = bytes(range(128))
_BINARY = {
    re.compile(magic, re.DOTALL): kind
    for magic, kind in {
        rb"%PDF-\d": "a PDF file",
        rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|BM.{4}\0{4}": "an image",
        rb"RIFF.{4}(WAVE|AVI )|ID3[\x02-\x04]|\0.{3}ftyp|OggS\0": "sound or video",
        rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]": "a 7z, RAR, zstd or tar archive",
        rb"PK\x03\x04|PAR1\x15|\xd0\xcf\x11\xe0": "a packed zip, Parquet or Office file",
        rb"SQLite format 3\0": "an SQLite database",
        rb"\x80[\x02-\x05]|\x93NUMPY": "a pickle or a NumPy array",
        rb"\{\\rtf1": "an RTF document",
    }.items()
}
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1a]")


def _mark(error: Any) -> tuple[str, int]:
    byte = error.object[error.start]
    if byte == 0x80 and error.encoding in ("gb18030", "gbk"):  # as Windows writes the euro in GBK
        return "€", error.start + 1
    return f"{UNDECODED}{byte:02X}", error.end


codecs.register_error(MARK_FAULTS, _mark)


def binary_kind(sample: bytes) -> str | None:
    """What a file is, for people, if its first bytes show that it is not text."""
    return next((kind for magic, kind in _BINARY.items() if magic.match(sample)), None)


def is_noise(start: str) -> bool:
    """Whether decoded bytes hold the many different control characters of binary data."""
    found = _CONTROL.findall(start[:4096])
    return len(set(found)) > 6 and len(found) > len(start[:4096]) / 50


def evident_encoding(sample: bytes) -> str | None:
    """Where even a short text shows it. Two bytes of GBK can pass for UTF-8, but hardly three."""
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    try:
        text = codecs.utf_8_decode(sample, "strict", len(sample) < SAMPLE_BYTES)[0]
    except UnicodeError:
        return None
    is_ascii = text.isascii() and "\0" not in text.rstrip("\0")
    return "utf-8" if is_ascii or re.search("[^\0-\u07ff]", text) else None


def detect_encoding(sample: bytes) -> str:
    import chardet

    found = chardet.detect(
        _without_strays(re.sub(rb"\0{4,}", b"", sample)),  # padding would pass for binary data
        include_encodings=("ascii", *_ENCODINGS),
        no_match_encoding="utf-8",
        compat_names=False,
    )
    return (found["encoding"] or "utf-8").replace("ascii", "utf-8")  # more may come further down


def _without_strays(sample: bytes) -> bytes:
    """chardet rules an encoding out for one bad byte, and then takes anything for Windows-1252."""
    beyond_ascii = len(sample.translate(None, _ASCII))
    for encoding in ("utf-8", "gb18030"):
        sound = sample.decode(encoding, "ignore").encode(encoding)
        if len(sample) - len(sound) <= beyond_ascii / 10 and b"\0" not in sample[:100]:
            return sound
    return sample
