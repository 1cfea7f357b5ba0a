"""From labelled texts to the files of a linear model."""

import numpy as np
import safetensors.numpy
from scipy.sparse import csr_array, vstack

from fenlei.arrays import Ints
from fenlei.bundle.manifest import LINEAR, LinearScorer
from fenlei.data.dataset import Dataset
from fenlei.text.ngrams import NgramFeaturizer, NgramSpec
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.words import is_spaced
from fenlei.training.linear import fit_linear
from fenlei.workflows.job import Fitted, Job, label_numbers
from fenlei.zoo.settings import Ngrams, Solver


def fit(job: Job) -> Fitted:
    settings = job.recipe.section(Ngrams)
    with job.progress.task("Counting n-grams", None):
        normalizer = Normalizer.fit(job.train.texts)
        spec = _spec(settings, is_spaced(normalizer.pieces(job.train.texts)))
        most = max(1, settings.max_weights // len(job.labels))
        featurizer = NgramFeaturizer.fit(spec, normalizer.pieces(job.train.texts), most)

        def arrays(data: Dataset) -> tuple[csr_array, Ints]:
            rows = [_features(featurizer, piece) for piece in normalizer.pieces(data.texts)]
            return vstack(rows, "csr"), label_numbers(data, job.labels)

        train, dev = arrays(job.train), arrays(job.dev)
    solver = job.recipe.section(Solver)
    linear = fit_linear(train, dev, len(job.labels), solver, job.seed, job.progress)
    stored = {
        "buckets": featurizer.buckets,
        "weights": linear.weights.astype(np.float16),
        "bias": linear.bias,
    }
    chosen = {
        "char_ngrams": spec.characters,
        "word_ngrams": spec.words,
        "c": linear.c,
        "bayes": linear.bayes,
    }
    return Fitted(
        job.recipe.configure(chosen),
        normalizer,
        LinearScorer(text=spec),
        {LINEAR: safetensors.numpy.save(stored)},
        libraries=("scipy",),
    )


def _features(featurizer: NgramFeaturizer, piece: Characters) -> csr_array:
    counts, norms = featurizer(piece)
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
