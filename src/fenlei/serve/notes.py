"""What the service says of how it read a file. A note is given whole, or counted."""

import json
from collections.abc import Sequence

NOTES_HEADER = "Fenlei-Notes"
HEADER_BYTES = 2000  # proxies allow about 4 kB for all headers, the file's name among them
BODY_BYTES = 100_000


def fitting(notes: Sequence[str], room: int) -> list[str]:
    """Those that fit in `room` bytes of JSON, and a last one that counts any others."""
    kept = []
    for note in notes:
        if (size := len(json.dumps(note)) + 2) <= room:
            kept.append(note)
            room -= size
    left = len(notes) - len(kept)
    return kept + [f"And {left:,} more warning{'s' * (left > 1)}."] * (left > 0)
