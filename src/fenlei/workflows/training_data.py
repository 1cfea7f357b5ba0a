"""Whether labelled rows can be trained on, and which of them are dev rows."""

from collections import Counter

from fenlei.data.dataset import Dataset
from fenlei.data.splits import hold_out
from fenlei.errors import DataError, some, warn
from fenlei.progress import Progress

MOST_LABELS = 2000
_FEW_ROWS = 5


def checked_labels(data: Dataset) -> list[str]:
    counts = Counter(data.labels)
    if len(counts) < 2:
        raise DataError(
            f"{data.name}: has one class only, {some(counts)}. A classifier needs rows of at "
            "least two; add some, or name another --label-column."
        )
    if len(counts) > MOST_LABELS or len(counts) > max(20, 0.8 * len(data)):
        raise DataError(
            f"{data.name}: has {len(counts):,} different labels in {len(data):,} rows, such as "
            f"{some(counts, 3)}; they look like ids or texts, and the limit is {MOST_LABELS:,}. "
            "Name the column of classes with --label-column."
        )
    blank = sum(not text.strip() for text in data.texts)
    if blank == len(data):
        raise DataError(f"{data.name}: every text is empty. Name another --text-column.")
    if blank:
        warn(f"{data.name}: {blank:,} of the texts are empty, and teach the model nothing.")
    if rare := [label for label, count in counts.items() if count < _FEW_ROWS]:
        warn(f"{data.name}: fewer than {_FEW_ROWS} rows have {some(rare)}, too few to learn well.")
    return sorted(counts)


def train_and_dev(
    data: Dataset, dev: Dataset | None, seed: int, progress: Progress
) -> tuple[Dataset, Dataset]:
    if dev is not None:
        return data, dev
    rest, held = hold_out(data, seed)
    if not len(held):
        warn(f"{data.name}: too few rows to hold any out, so the dev scores are on training rows.")
        return data, data
    progress.note(f"Holding out {len(held):,} rows as dev data")
    return rest, held
