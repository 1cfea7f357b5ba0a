"""Whether labelled rows can be trained on, and which of them are dev rows."""

from fenlei.data.dataset import Dataset, names_of
from fenlei.data.splits import DEV_SHARE, hold_out
from fenlei.errors import DataError, some, warn
from fenlei.progress import Progress
from fenlei.tables import limits
from fenlei.text.normalize import Normalizer

FEW_ROWS = 5
IMBALANCE = 10


def check_trainable(data: Dataset) -> None:
    counts = data.label_counts()
    if len(counts) < 2:
        raise DataError(
            f"{data.name}: has one class only, {some(counts) or 'or none'}. A classifier needs "
            "rows of at least two; add some, or name another --label-column."
        )
    if len(counts) > limits.LABELS or len(counts) > max(20, 0.8 * counts.total()):
        raise DataError(
            f"{data.name}: has {len(counts):,} different labels in {len(data):,} rows, such as "
            f"{some(counts, 3)}; they look like ids or texts, and the limit is {limits.LABELS:,} "
            "labels. Name the column of classes with --label-column."
        )
    if not any(map(str.strip, data.texts)):
        raise DataError(f"{data.name}: every text is empty. Name another --text-column.")


def warn_of_weaknesses(data: Dataset) -> None:
    if blank := sum(not text.strip() for text in data.texts):
        warn(f"{data.name}: {blank:,} of the texts are empty, and teach the model nothing.")
    if rare := [label for label, count in data.label_counts().items() if count < FEW_ROWS]:
        warn(f"{data.name}: fewer than {FEW_ROWS} rows have {some(rare)}, too few to learn well.")


def imbalance(data: Dataset) -> str | None:
    """A sentence on it, if the data is lopsided."""
    counts = data.label_counts().most_common()
    if not counts or counts[0][1] < IMBALANCE * counts[-1][1]:
        return None
    (common, most), (rare, fewest) = counts[0], counts[-1]
    return f"The labels are imbalanced: {common!r} has {most:,} rows and {rare!r} has {fewest:,}."


def duplicate_keys(texts: list[str]) -> list[int]:
    """Equal for texts that differ only in width, case, script or white space."""
    chunks = Normalizer.fit([]).chunks(texts)
    return [hash(text.replace(" ", "")) for chunk in chunks for text in chunk.strings()]


def divide(data: Dataset, seed: int, share: float = DEV_SHARE) -> tuple[Dataset, Dataset]:
    """The rest and the held-out rows."""
    return hold_out(data, duplicate_keys(data.texts), seed, share)


def train_and_dev(
    data: Dataset, dev: Dataset | None, seed: int, progress: Progress
) -> tuple[Dataset, Dataset]:
    if dev is not None:
        if data.groups or data.times:
            warn(f"{dev.name} is the dev data, so the group or time column does not choose it.")
        return data, same_kind(dev, data.is_multilabel)
    rest, held = divide(data, seed)
    if not len(held) and (data.groups or data.times):
        raise DataError(
            f"{data.name}: its {'times' if data.times else 'groups'} leave no rows to hold out, "
            "once duplicates are kept together. Name another column, or give --dev."
        )
    if not len(held):
        warn(f"{data.name}: too few rows to hold any out, so the dev scores are on training rows.")
        return data, data
    check_trainable(rest)
    how = "the newest " if data.times else "whole groups, " if data.groups else ""
    progress.note(f"Holding out {how}{len(held):,} rows as dev data")
    return rest, held


def same_kind(data: Dataset, is_multilabel: bool) -> Dataset:
    """Rows to score, in the form of the model that is scored on them."""
    if data.is_multilabel and not is_multilabel:
        raise DataError(
            f"{data.name}: has several labels per text, or none, where the model gives exactly "
            "one. Train on multi-label data, or use --label-separator none."
        )
    return data.as_multilabel() if is_multilabel else data


def rows_within(data: Dataset, labels: list[str]) -> list[int]:
    """The rows that a model with these labels could get right."""
    known = set(labels)
    rows = [row for row, label in enumerate(data.labels) if known.issuperset(names_of(label))]
    if not rows:
        raise DataError(
            f"{data.name}: shares no label with the training data, which has {some(labels)}. "
            "Spell the labels alike in both."
        )
    return rows
