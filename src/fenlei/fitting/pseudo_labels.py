"""A model's answers to unlabelled texts, as rows for another to learn from."""

from dataclasses import replace
from typing import Any

import numpy as np

from fenlei.arrays import Floats
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.splits import divide
from fenlei.errors import DataError
from fenlei.fitting.job import Job, emphasis_of
from fenlei.inference.model import Model
from fenlei.inference.scorer import Scored
from fenlei.task import with_hierarchy
from fenlei.task.paths import NO_HIERARCHY


def answered(teacher: Model, texts: list[str], answers: Scored) -> tuple[Dataset, Floats]:
    """The texts that the teacher can read, with its labels, and its probabilities."""
    rows = np.flatnonzero(answers[1])
    logits, known = answers[0][rows], answers[1][rows]
    labels = with_hierarchy(teacher.task, NO_HIERARCHY).predict(logits, known)  # no ancestors
    pairs = Dataset.from_pairs([texts[row] for row in rows], labels)
    soft_targets = teacher.calibrate(logits, known).astype(np.float32)
    return replace(pairs, name="the teacher's answers"), soft_targets


def agreed(
    other: Model, taught: Dataset, soft_targets: Floats, most: int
) -> tuple[Dataset, Floats]:
    """Rows from each label's surer half, by the mean of the teacher's answers and another's."""
    mean = (soft_targets + other.predict_proba(taught.texts)).astype(np.float32) / 2
    best, sureness = mean.argmax(axis=1), mean.max(axis=1)
    middles = {label: np.median(sureness[best == label]) for label in set(best.tolist())}
    rows = np.flatnonzero(sureness >= [middles[label] for label in best.tolist()])[:most]
    return taught.take(rows), mean[rows]


def with_pseudo_labels(job: Job, pseudo_labeled: Dataset, soft_targets: Floats) -> Job:
    """The job, with a teacher's answers after its labelled rows."""
    own = job.train
    if len(own):
        flags = job.task.flags(job.targets(own))
        soft_targets = np.concatenate([flags, soft_targets], dtype=np.float32)
    train = Dataset(
        own.texts + pseudo_labeled.texts, [*own.labels, *pseudo_labeled.labels], own.name
    )
    if (emphasis := emphasis_of(own)) is not None:
        train = replace(train, weights=emphasis.tolist() + [1.0] * len(pseudo_labeled))
    record = job.record.model_copy(update={"taught_rows": len(pseudo_labeled)})
    task = job.task.balanced(job.task.balance, job.targets(train))
    return replace(
        job, task=task, train=train, soft_targets=soft_targets, record=record, folded=None, pool=()
    )


_FEWEST_TEXTS = 20  # without labelled data, some of the pool must serve as dev


def dev_from_pool(
    pseudo_labeled: Dataset, soft_targets: Any, seed: int
) -> tuple[Splits, Dataset, Any]:
    """Dev rows come out of the pool, with the teacher's labels."""
    rest, dev = divide(replace(pseudo_labeled, places=range(len(pseudo_labeled))), seed)
    if len(pseudo_labeled) < _FEWEST_TEXTS or not len(dev):
        raise DataError(
            f"The teacher can read {len(pseudo_labeled)} texts of the pool, too few to learn from "
            "and hold some out. Give a larger pool, or add `data=`."
        )
    return Splits(Dataset([], []), dev), rest, soft_targets[list(rest.places)]


def taught_by(teacher: Model, job: Job, most: int, second: Model | None = None) -> Job:
    """With the teacher's answers to `most` texts of the pool, if the pool helped the teacher."""
    if not teacher.manifest.data.pool_rows:
        return job
    order = np.random.default_rng(job.seed).permutation(len(job.pool))[:most]
    texts = [job.pool[row] for row in order]
    taught, soft_targets = answered(teacher, texts, teacher.scorer.score_rows(texts, job.progress))
    if second:
        taught, soft_targets = agreed(second, taught, soft_targets, most)
    if not len(job.train):
        splits, taught, soft_targets = dev_from_pool(taught, soft_targets, job.seed)
        job = replace(job, dev=splits.dev or taught)
    job.progress.note(f"The network also learns {len(taught):,} texts of the pool")
    return with_pseudo_labels(job, taught, soft_targets)
