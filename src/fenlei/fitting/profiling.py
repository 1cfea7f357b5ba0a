"""Recording what a model's texts and answers are like, for familiarity and drift."""

import numpy as np

from fenlei.bundle.manifest import Profile
from fenlei.bundle.storage import Bundle
from fenlei.fitting.job import Job
from fenlei.inference.familiarity import likeness, quantiles, shapes, strengths
from fenlei.inference.scorer import Scored, Scorer
from fenlei.task import Task

_MOST_TEXTS = 10_000


def profile_of(bundle: Bundle, scorer: Scorer, task: Task, dev: Scored, job: Job) -> Profile | None:
    """`dev` is the logits for `job.dev`. A blend judges familiarity as its first member does."""
    given = task.flags(task.decide(*dev))
    outcomes = task.outcomes(job.dev.labels, *dev)
    answers = {
        "certainty": quantiles(task.certainty(task.scaled(*dev))),
        "rows": len(given),
        "right": float(outcomes.is_right.mean()) if job.record.train_rows else None,
        "shares": dict(zip(task.labels, given.mean(axis=0).round(5).tolist(), strict=True)),
    }
    if members := bundle.members():
        first = members[0].manifest.profile
        return first and first.model_copy(update=answers)
    others = job.train.texts[:: len(job.train) // _MOST_TEXTS + 1]
    lengths, letters = shapes(scorer.normalizer, [*job.dev.texts, *others])
    strength, own = strengths(task, dev[0]), slice(len(given))
    figures = {
        "lengths": lengths,
        "letters": letters,
        "strength": strength,
        "likeness": np.zeros(1),
    }
    profile = Profile.model_validate(answers | {k: quantiles(v) for k, v in figures.items()})
    found = likeness(profile, strength, lengths[own], letters[own])
    return profile.model_copy(update={"likeness": quantiles(found)})
