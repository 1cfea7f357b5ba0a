"""Joining models into one, in which each hands its least certain texts to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fenlei.arrays import Floats, Targets
from fenlei.bundle.manifest import BlendSpec, Stage
from fenlei.bundle.storage import Bundle, joined
from fenlei.fitting.answer_cache import AnswerCache
from fenlei.fitting.candidate import Candidate, finished, new_bundle
from fenlei.fitting.job import Job
from fenlei.inference.blend import mix
from fenlei.task import Calibration, Task

BLEND, CASCADE = "blend", "cascade"
ANY_WEIGHT = (0.2, 0.35, 0.5, 0.65, 0.8, 1.0)


_SETTLED = 1.5  # above any certainty: an earlier member has answered the text for good


def blend(
    first: Candidate,
    others: Sequence[AnswerCache],
    job: Job,
    name: str,
    most_share: float,
    weights: Sequence[float] = ANY_WEIGHT,
) -> Candidate:
    """Dev rows choose each member's weight, and the share handed to it up to `most_share`.

    A member is asked only about the dev rows that it might be handed.
    """
    job = replace(job, task=replace(job.task, rarity=None))  # the members have their offsets
    logits, known = first.model.task.scaled(*first.dev), first.dev[1].copy()
    targets, stages, rows = job.targets(job.dev), [], np.arange(len(known))
    for member in others:
        certainty = np.full(len(known), _SETTLED)
        certainty[rows] = job.task.certainty(logits[rows])
        order = np.argsort(certainty, kind="stable")
        rows = order[: min(len(rows), int(most_share * len(order)))]
        raw, read = member.logits([job.dev.texts[row] for row in rows], job.progress)
        answers = member.model.task.scaled(raw, read), read
        mixes = {weight: mix((logits[rows], known[rows]), answers, weight) for weight in weights}
        mixed = {weight: found[0] for weight, found in mixes.items()}
        chosen = choose_deferral(job.task, logits[order], certainty[order], mixed, targets[order])
        rows = rows[: chosen.rows]
        logits[rows], known[rows] = (values[: chosen.rows] for values in mixes[chosen.weight])
        stages.append(Stage(threshold=chosen.threshold, weight=chosen.weight))
        job.progress.note(
            f"On dev, {len(rows) / len(order):.0%} of the texts are handed on to the next model, "
            f"whose weight on them is {chosen.weight:g}"
        )
    bundle = _joined(first, others, stages, job, name)
    if any(stage.threshold for stage in stages):
        return Candidate.of(bundle, job, (logits, known))
    # It answers as its first member, which may have been calibrated and scored on far more rows.
    own = first.model.manifest
    rule = own.calibration.model_dump(include={"thresholds", "hierarchy", "ancestor_thresholds"})
    task = replace(job.task, calibration=Calibration(**rule))
    model = finished(bundle.amend(data=own.data, profile=own.profile), task, own.scores, job)
    return replace(first, model=model, dev=(logits, known))


def averaged(first: Candidate, second: AnswerCache, job: Job, weight: float) -> Candidate:
    """Both answer every text, for when dev rows are too few to choose anything by."""
    job = replace(job, task=replace(job.task, rarity=None))
    raw, read = second.logits(job.dev.texts, job.progress)
    own = first.model.task.scaled(*first.dev), first.dev[1]
    dev = mix(own, (second.model.task.scaled(raw, read), read), weight)
    stage = Stage(threshold=_SETTLED, weight=weight)
    return Candidate.of(_joined(first, [second], [stage], job, BLEND), job, dev)


def _joined(
    first: Candidate, others: Sequence[AnswerCache], stages: list[Stage], job: Job, name: str
) -> Bundle:
    spec = BlendSpec(**vars(stages[0]), later=stages[1:])
    history = others[-1].model.manifest.history
    manifest = new_bundle(job, spec, {}, recipe=name, settings={}, history=history).manifest
    return joined(manifest, [first.model.bundle, *(member.model.bundle for member in others)])


_STEPS = 20
# The last of the gain comes from the many texts that were nearly sure, and costs most of the time.
_KEPT_GAIN = 0.95
# A gain must be one whole mistake, and so many rows' worth of error. Less than that is luck.
_LEAST_GAIN = 5


@dataclass(frozen=True)
class Deferral:
    threshold: float
    weight: float
    rows: int  # dev rows handed on


def choose_deferral(
    task: Task, first: Floats, certainty: Floats, mixes: Mapping[float, Floats], targets: Targets
) -> Deferral:
    """The best weight, and then the fewest rows that keep nearly all of its gain.

    Rows come least certain first. `mixes` holds, by weight, the mixed logits of the leading rows:
    as many as may be handed on.
    """

    def error(weight: float, rows: int) -> float:
        return task.error(np.concatenate([mixes[weight][:rows], first[rows:]]), targets)

    most = len(next(iter(mixes.values())))
    weight = min(mixes, key=lambda weight: error(weight, most))
    # A threshold cannot part rows that are equally certain.
    bounds = np.concatenate([[0], certainty, [2]]).astype(np.float64)
    cuts = np.append(0, np.flatnonzero(np.diff(bounds[: most + 2]) > 0))
    counts = np.unique(cuts[cuts.searchsorted(np.linspace(0, most, _STEPS + 1), "right") - 1])
    gains = error(weight, 0) - np.array([error(weight, rows) for rows in counts])
    is_real = gains.max() * len(first) > 1 + _LEAST_GAIN * error(weight, 0)
    rows = int(counts[np.argmax(gains >= _KEPT_GAIN * gains.max())]) if is_real else 0
    return Deferral(float(bounds[rows : rows + 2].mean()) if rows else 0.0, weight, rows)
