"""A pool of unlabelled texts, and the job of learning from a teacher's answers to it."""

from collections.abc import Iterable
from dataclasses import replace
from os import PathLike

import numpy as np

from fenlei.arrays import Floats, membership
from fenlei.data.dataset import Dataset, Label, targets_of
from fenlei.data.training import duplicate_keys
from fenlei.errors import DataError
from fenlei.files import StrPath
from fenlei.fitting.job import Job
from fenlei.inference.model import Model
from fenlei.inference.scorers import Scored
from fenlei.progress import Progress
from fenlei.tables import limits
from fenlei.tables.options import ReadOptions
from fenlei.workflows.predict import open_texts

Pool = StrPath | Iterable[str]


def read_pool(
    pool: Pool, apart: Iterable[Dataset | None], options: ReadOptions, progress: Progress
) -> list[str]:
    """Each text once, without blank ones and those that are among the labelled rows `apart`."""
    if isinstance(pool, str | PathLike):
        name, texts = str(pool), _read(pool, options, progress)
    else:
        name, given = "unlabeled", list(pool)
        texts = Dataset.from_pairs(given, ["?"] * len(given)).texts
    seen = set(duplicate_keys(["", *(text for data in apart if data for text in data.texts)]))
    kept = []
    for text, key in zip(texts, duplicate_keys(texts), strict=True):
        if key not in seen:
            seen.add(key)
            kept.append(text)
    left_out = f"{len(texts) - len(kept):,} that are blank, repeated or among the labelled rows"
    if not kept:
        raise DataError(
            f"{name}: the pool is empty{f', without {left_out}' * bool(texts)}. Give --unlabeled "
            "texts that the labelled data lacks."
        )
    progress.note(f"A pool of {len(kept):,} texts" + f", without {left_out}" * (kept != texts))
    return kept


def _read(path: StrPath, options: ReadOptions, progress: Progress) -> list[str]:
    texts: list[str] = []
    characters = 0
    with open_texts(path, None, options, progress) as stream:
        for _, chunk in replace(stream, progress=Progress()).chunks():
            texts += chunk
            characters += sum(map(len, chunk))
            if characters > limits.TRAINING_CHARACTERS:
                raise DataError(
                    f"{path}: is past the limit of {limits.TRAINING_CHARACTERS:,} characters for "
                    "training. Give a sample of it."
                )
    return texts


def beside(data: Dataset, options: ReadOptions) -> ReadOptions:
    """How to read a pool when the reading options were meant for this labelled data."""
    return ReadOptions(encoding=options.encoding, usual_text=data.text_columns)


def answered(teacher: Model, texts: list[str], answers: Scored) -> tuple[Dataset, Floats]:
    """The texts that the teacher can read, with its labels, and its probabilities."""
    rows = np.flatnonzero(answers[1])
    soft_targets = teacher.calibrate(*answers)[rows].astype(np.float32)
    names = np.array(teacher.labels, dtype=object)
    labels: list[Label]
    if (thresholds := teacher.manifest.calibration.thresholds) is None:
        labels = names[soft_targets.argmax(axis=1)].tolist()
    else:
        labels = [tuple(names[flags]) for flags in soft_targets >= thresholds]
    return Dataset([texts[row] for row in rows], labels, "the teacher's answers"), soft_targets


def with_pseudo_labels(job: Job, pseudo_labeled: Dataset, soft_targets: Floats) -> Job:
    """The job, with a teacher's answers after its labelled rows."""
    own = job.train
    if len(own):
        flags = membership(targets_of(own, job.labels), len(job.labels))
        soft_targets = np.concatenate([flags, soft_targets], dtype=np.float32)
    train = Dataset(
        own.texts + pseudo_labeled.texts, [*own.labels, *pseudo_labeled.labels], own.name
    )
    record = job.record.model_copy(update={"taught_rows": len(pseudo_labeled)})
    return replace(job, train=train, soft_targets=soft_targets, record=record)
