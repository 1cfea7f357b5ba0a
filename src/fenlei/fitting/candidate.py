"""A calibrated model that has been tried on dev, and the figures by which it is judged."""

import platform
import time
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Self

import safetensors.numpy

from fenlei.bundle.manifest import NORMALIZER, Manifest, Probe, ScorerSpec
from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import Dataset, targets_of
from fenlei.evaluation.metrics import main_score, score
from fenlei.fitting.calibrate import fit_calibration
from fenlei.fitting.job import Fitted, Job
from fenlei.fitting.scoring import outcomes_of, run_model, unseen_labels
from fenlei.inference.model import Model
from fenlei.inference.scorers import Scored

_PROBE_TEXTS = (
    "主队终场前扳平比分，球迷齐声欢呼",
    "２０２４年第三季度ＧＤＰ數據今日發佈",
    "The new phone's battery lasts two days, but delivery was slow.",
)
_TIMED_SECONDS = 1.0
_MOST_TIMED_TEXTS = 4096


@dataclass(frozen=True)
class Candidate:
    model: Model
    dev: Scored
    score: float  # on dev

    @classmethod
    def of(cls, fitted: Fitted, job: Job) -> Self:
        manifest = manifest_for(
            job, fitted.recipe.name, fitted.scorer, fitted.recipe.settings(), fitted.history
        )
        versions = manifest.versions | {name: _version(name) for name in fitted.libraries}
        files = {NORMALIZER: safetensors.numpy.save(fitted.normalizer.to_arrays()), **fitted.files}
        model = Model(Bundle(manifest, files).amend(versions=versions), job.threads)
        return cls.calibrated(model, run_model(model, job.dev, job.progress), job)

    @classmethod
    def calibrated(cls, model: Model, dev: Scored, job: Job) -> Self:
        """`dev` is the model's logits for `job.dev`."""
        calibration = fit_calibration(dev[0], targets_of(job.dev, job.labels))
        model.bundle = model.bundle.amend(calibration=calibration)
        outcomes = outcomes_of(model, job.dev, *dev)
        scores = {"dev": score(outcomes).summary()}
        model.bundle = model.bundle.amend(scores=scores, probes=_probes(model))
        return cls(model, dev, main_score(outcomes))


def add_scores(model: Model, job: Job, dev: Dataset, test: Dataset | None) -> None:
    """Once all is chosen: the test rows, and `dev` if it has rows that `job.dev` left out."""
    scores = dict(model.manifest.scores)
    for split, rows in (("dev", dev if len(dev) > len(job.dev) else None), ("test", test)):
        if rows:
            unseen_labels(model, rows)
            outcomes = outcomes_of(model, rows, *run_model(model, rows, job.progress))
            scores[split] = score(outcomes).summary()
    model.bundle = model.bundle.amend(scores=scores)


def manifest_for(
    job: Job,
    recipe: str,
    scorer: ScorerSpec,
    settings: dict[str, dict[str, Any]],
    history: list[dict[str, float]],
) -> Manifest:
    versions = {name: _version(name) for name in ("fenlei", "numpy")}
    return Manifest(
        recipe=recipe,
        labels=job.labels,
        scorer=scorer,
        settings=settings,
        seed=job.seed,
        data=job.record,
        history=history,
        versions=versions | {"python": platform.python_version()},
    )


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


def _probes(model: Model) -> list[Probe]:
    answers = model.predict_proba(_PROBE_TEXTS).round(6).tolist()
    return [
        Probe(text=text, probabilities=answer)
        for text, answer in zip(_PROBE_TEXTS, answers, strict=True)
    ]
