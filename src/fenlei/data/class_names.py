"""Label names from a list beside the data, as THUCNews and AG News publish theirs."""

from collections.abc import Sequence
from pathlib import Path

from fenlei.data.source import open_source
from fenlei.errors import DataError

# Each list's first number, by the custom of the sets that use that file name.
_FIRST_NUMBER = {"class.txt": 0, "classes.txt": 1}


def class_names(folder: Path, labels: set[str]) -> tuple[Path, dict[str, str]] | None:
    """The list in `folder`, and the name it gives each label, if the labels are numbers."""
    lists = [path for path in sorted(folder.iterdir()) if path.name.lower() in _FIRST_NUMBER]
    if (
        not lists
        or not labels
        or not all(label.isdecimal() and len(label) < 10 for label in labels)
    ):
        return None
    path = lists[0]
    with open_source(path, None) as source:
        listed = [text.strip() for _, text in source.lines() if text.strip()]
    if labels <= set(listed):
        return None
    first = _first_number(path, listed, [int(label) for label in labels])
    return path, {label: listed[int(label) - first] for label in labels}


def _first_number(path: Path, listed: Sequence[str], numbers: Sequence[int]) -> int:
    fitting = [n for n in (0, 1) if n <= min(numbers) and max(numbers) < n + len(listed)]
    if not fitting:
        raise DataError(
            f"{path}: names {len(listed)} classes, but the labels beside it run from "
            f"{min(numbers)} to {max(numbers)}. List one name per line, or move the file away."
        )
    return fitting[0] if len(fitting) == 1 else _FIRST_NUMBER[path.name.lower()]
