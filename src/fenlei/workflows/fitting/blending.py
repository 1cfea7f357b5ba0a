"""Joining two models into one, in which the first hands its least certain texts to the second."""

from collections.abc import Sequence

import numpy as np

from fenlei.bundle.manifest import BlendScorer
from fenlei.bundle.members import member_files
from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import targets_of
from fenlei.evaluation.gating import choose_gate
from fenlei.inference.model import Model
from fenlei.inference.scorers import certainty, mix, rescale
from fenlei.workflows.fitting.answer_cache import AnswerCache
from fenlei.workflows.fitting.candidate import Candidate, manifest_for
from fenlei.workflows.fitting.job import Job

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
    gate = choose_gate(
        logits[order],
        sureness[order],
        {weight: mixed[0] for weight, mixed in mixes.items()},
        targets_of(job.dev, job.labels)[order],
    )
    handed = rows[: gate.rows]
    known = known.copy()
    logits[handed], known[handed] = (values[: gate.rows] for values in mixes[gate.weight])
    job.progress.note(
        f"On dev, {gate.rows / len(order):.0%} of the texts are handed on to the second model, "
        f"whose weight on them is {gate.weight:g}"
    )
    scorer = BlendScorer(threshold=gate.threshold, weight=gate.weight)
    manifest = manifest_for(job, name, scorer, {}, theirs.history)
    bundle = Bundle(manifest, member_files(first.model.bundle, second.model.bundle))
    bundle = bundle.amend(versions=theirs.versions | ours.versions)
    return Candidate.calibrated(Model(bundle, job.threads), (logits, known), job)
