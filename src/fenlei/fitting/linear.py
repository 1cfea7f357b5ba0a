"""From labelled texts to the files of a linear model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import safetensors.numpy
from scipy.sparse import csr_array, vstack

from fenlei.bundle.manifest import LINEAR, NORMALIZER, LinearSpec
from fenlei.bundle.storage import Bundle
from fenlei.fitting.candidate import new_bundle
from fenlei.fitting.job import Job
from fenlei.text.ngrams import NgramFeaturizer, NgramSpec
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.words import is_spaced
from fenlei.training.linear.fit import fit_linear
from fenlei.zoo.settings import Ngrams, Solver


@dataclass(frozen=True)
class Features:
    normalizer: Normalizer
    featurizer: NgramFeaturizer

    @classmethod
    def fit(cls, texts: list[str], settings: Ngrams, label_count: int) -> Self:
        normalizer = Normalizer.fit(texts)
        spec = _spec(settings, is_spaced(normalizer.chunks(texts)))
        most = max(1, settings.max_weights // label_count)
        return cls(normalizer, NgramFeaturizer.fit(spec, normalizer.chunks(texts), most))

    def of(self, texts: list[str]) -> csr_array:
        return vstack(
            [_rows(self.featurizer, chunk) for chunk in self.normalizer.chunks(texts)], "csr"
        )


def fit(job: Job) -> Bundle:
    with job.progress.task("Counting n-grams", None):
        features = Features.fit(job.train.texts, job.recipe.section(Ngrams), len(job.task.labels))
        train, dev = ((features.of(data.texts), job.targets(data)) for data in (job.train, job.dev))
    spec = features.featurizer.spec
    solver = job.recipe.section(Solver)
    linear = fit_linear(job.task, train, dev, solver, job.seed, job.progress, job.soft_targets)
    stored = {
        "buckets": features.featurizer.buckets,
        "weights": linear.weights.astype(np.float16),
        "bias": linear.bias,
    }
    chosen = {"char_ngrams": spec.characters, "word_ngrams": spec.words}
    job = replace(job, recipe=job.recipe.configure(chosen, {"c": linear.c, "bayes": linear.bayes}))
    files = {NORMALIZER: features.normalizer.to_bytes(), LINEAR: safetensors.numpy.save(stored)}
    return new_bundle(job, LinearSpec(text=spec), files, ["scipy"])


def _rows(featurizer: NgramFeaturizer, chunk: Characters) -> csr_array:
    counts, norms = featurizer(chunk)
    counts.has_canonical_format = True  # spares a sort; column 0 alone repeats, and is dropped
    counts.data *= (counts.col > 0) / norms[counts.row]
    rows = counts.tocsr()
    rows.eliminate_zeros()
    return rows


def _spec(settings: Ngrams, spaced: bool) -> NgramSpec:
    characters, words = ((4,), (1, 2)) if spaced else ((1, 2), ())
    return NgramSpec(
        characters=characters if settings.char_ngrams == "auto" else settings.char_ngrams,
        words=words if settings.word_ngrams == "auto" else settings.word_ngrams,
        length=settings.length,
    )
