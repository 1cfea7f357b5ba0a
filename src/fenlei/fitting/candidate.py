"""A calibrated model that has been tried on dev, and the figures by which it is judged."""

import platform
import time
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Self

from fenlei.bundle.manifest import Manifest, Probe, ScorerSpec
from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import Dataset, Splits
from fenlei.errors import some, warn
from fenlei.evaluation.metrics import score
from fenlei.fitting.job import Job
from fenlei.inference.model import Model, open_scorer, with_record
from fenlei.inference.scorer import Scored
from fenlei.progress import Progress
from fenlei.task import Outcomes

_PROBE_TEXTS = [
    "主队终场前扳平比分，球迷齐声欢呼",
    "２０２４年第三季度ＧＤＰ數據今日發佈",
    "The new phone's battery lasts two days, but delivery was slow.",
]
_TIMED_SECONDS = 1.0
_MOST_TIMED_TEXTS = 4096


@dataclass(frozen=True)
class Candidate:
    model: Model
    dev: Scored
    score: float  # on dev

    @classmethod
    def of(cls, bundle: Bundle, job: Job, dev: Scored | None = None) -> Self:
        """`dev` is the logits for `job.dev`, if they are at hand."""
        scorer = open_scorer(bundle, job.threads)
        dev = dev or scorer.score_rows(job.dev.texts, job.progress)
        task = job.task.calibrated(dev[0], job.targets(job.dev))
        scores = score(task.outcomes(job.dev.labels, *dev)).summary()
        answers = task.probabilities(*scorer.logits(_PROBE_TEXTS)).round(6).tolist()
        probes = [Probe(text=t, probabilities=answers[n]) for n, t in enumerate(_PROBE_TEXTS)]
        bundle = bundle.amend(calibration=task.calibration, scores={"dev": scores}, probes=probes)
        return cls(Model(bundle, job.threads, scorer), dev, scores[task.headline])


def with_scores(model: Model, job: Job, splits: Splits) -> Model:
    """Once all is chosen: the test rows, and dev if it has rows that `job.dev` left out."""
    scores = dict(model.manifest.scores)
    dev = splits.dev if splits.dev and len(splits.dev) > len(job.dev) else None
    for split, rows in (("dev", dev), ("test", splits.test)):
        if rows:
            scores[split] = score(outcomes_of(model, rows, job.progress)[0]).summary()
    return with_record(model, scores=scores)


def outcomes_of(model: Model, data: Dataset, progress: Progress) -> tuple[Outcomes, list[str]]:
    """Its answers beside the truth; and a warning, also issued, of labels that it cannot give."""
    cautions = []
    if unseen := sorted(set(data.label_counts()) - set(model.labels)):
        cautions.append(
            f"{data.title}: the model was not trained on {some(unseen)}, so rows with those "
            "labels count as wrong."
        )
        warn(cautions[0])
    scored = model.scorer.score_rows(data.texts, progress)
    return model.task.outcomes(data.labels, *scored), cautions


def new_bundle(
    job: Job, spec: ScorerSpec, files: dict[str, bytes], libraries: Iterable[str] = (), **facts: Any
) -> Bundle:
    """An uncalibrated model of `job.recipe`, in which every `auto` is by now what was chosen."""
    versions = {name: _version(name) for name in ("fenlei", "numpy", *libraries)}
    manifest = Manifest(
        format=spec.lowest_format,
        recipe=job.recipe.name,
        labels=job.task.labels,
        scorer=spec,
        calibration=job.task.calibration,
        settings=job.recipe.settings(),
        seed=job.seed,
        data=job.record,
        versions=versions | {"python": platform.python_version()},
    )
    return Bundle(manifest, files).amend(**facts)


def rate_of(model: Model, texts: list[str]) -> float:
    """Texts per second, on an even sample that grows until it takes about a second."""
    size = 32
    while True:
        sample = texts[:: max(1, len(texts) // size)]
        sample *= -(-size // len(sample))
        started = time.perf_counter()
        model.logits(sample)
        seconds = time.perf_counter() - started
        if seconds >= _TIMED_SECONDS or size >= _MOST_TIMED_TEXTS:
            return len(sample) / seconds
        size *= 2


def _version(library: str) -> str:
    try:
        return version(library)
    except ImportError:  # installed under another name, as onnxruntime-gpu is
        return "unknown"
