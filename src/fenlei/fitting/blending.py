"""Joining two models into one, in which the first hands its least certain texts to the second."""

from collections.abc import Sequence

import numpy as np

from fenlei.bundle.manifest import BlendSpec
from fenlei.bundle.storage import Bundle, member_files
from fenlei.data.dataset import targets_of
from fenlei.evaluation.deferral import choose_deferral
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.candidate import Candidate, manifest_for
from fenlei.fitting.job import Job
from fenlei.inference.model import Model
from fenlei.inference.scorers import certainty, mix, rescale

BLEND, CASCADE = "blend", "cascade"
ANY_WEIGHT = (0.2, 0.35, 0.5, 0.65, 0.8, 1.0)


def blend(
    first: Candidate,
    second: AnswerCache,
    job: Job,
    name: str,
    most_share: float,
    weights: Sequence[float] = ANY_WEIGHT,
) -> Candidate:
    """Dev rows choose among `weights`, and the share handed on up to `most_share`.

    The second model is asked only about the dev rows that it might be handed.
    """
    ours, theirs = first.model.manifest, second.model.manifest
    logits, known = rescale(first.dev, ours.calibration)
    sureness = certainty(logits, first.model.is_multilabel)
    order = np.argsort(sureness, kind="stable")
    rows = order[: int(most_share * len(order))]
    answers = second.logits([job.dev.texts[row] for row in rows], job.progress)
    answers = rescale(answers, theirs.calibration)
    mixes = {weight: mix((logits[rows], known[rows]), answers, weight) for weight in weights}
    deferral = choose_deferral(
        logits[order],
        sureness[order],
        {weight: mixed[0] for weight, mixed in mixes.items()},
        targets_of(job.dev, job.labels)[order],
    )
    handed = rows[: deferral.rows]
    known = known.copy()
    logits[handed], known[handed] = (values[: deferral.rows] for values in mixes[deferral.weight])
    job.progress.note(
        f"On dev, {deferral.rows / len(order):.0%} of the texts are handed on to the second model, "
        f"whose weight on them is {deferral.weight:g}"
    )
    scorer = BlendSpec(threshold=deferral.threshold, weight=deferral.weight)
    manifest = manifest_for(job, name, scorer, {}, theirs.history)
    bundle = Bundle(manifest, member_files(first.model.bundle, second.model.bundle))
    bundle = bundle.amend(versions=theirs.versions | ours.versions)
    return Candidate.calibrated(Model(bundle, job.threads), (logits, known), job)
