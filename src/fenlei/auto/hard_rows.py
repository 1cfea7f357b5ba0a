"""Which training rows an encoder learns, when there is no time for them all."""

from dataclasses import replace

import numpy as np

from fenlei.auto.settings import RANDOM_SHARE, ROWS_SHARE
from fenlei.data.dataset import Dataset
from fenlei.fitting.features import Features
from fenlei.fitting.job import Job
from fenlei.fitting.out_of_fold import out_of_fold
from fenlei.zoo.settings import Ngrams


def within(examples: float, job: Job) -> Job:
    """The job, or if there is time for fewer `examples` than its rows, two passes over some."""
    if examples >= len(job.train) or job.soft_targets is not None:
        return job
    rows = hard_rows(job, int(ROWS_SHARE * examples))
    job.progress.note(f"The encoder has time for {len(rows):,} rows, so it learns mostly hard ones")
    return replace(job, train=rows, recipe=job.recipe.configure({"epochs": 2}))


def hard_rows(job: Job, count: int) -> Dataset:
    """Mostly rows like those that it will be handed: of which a linear model is unsure.

    They are drawn by doubt, and not by error, as that would gather the wrongly labelled rows.
    """
    texts, targets = job.train.texts, job.targets(job.train)
    rows = Features.fit(texts, (), Ngrams(), len(job.task.labels)).of(texts, targets)
    logits = out_of_fold(job.task, rows, np.arange(len(texts)), job.progress)
    task = job.task.calibrated(logits, targets)
    doubt = 1 - task.certainty(task.scaled(logits, np.ones(len(texts), bool))).astype(float) + 1e-6
    chances = (1 - RANDOM_SHARE) * doubt / doubt.sum() + RANDOM_SHARE / len(texts)
    drawn = np.random.default_rng(job.seed).choice(len(texts), count, replace=False, p=chances)
    return job.train.take(np.sort(drawn))
