"""From labelled texts to the files of a linear model."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from safetensors.numpy import save
from scipy.sparse import csr_array, vstack

from fenlei.arrays import Floats
from fenlei.bundle.manifest import LEXICON, LINEAR, NORMALIZER, LexicalSpec, LinearSpec
from fenlei.bundle.storage import Bundle
from fenlei.config import has_setting
from fenlei.data.dataset import Dataset
from fenlei.data.vectors import read_lexicon
from fenlei.fitting.candidate import Candidate, new_bundle
from fenlei.fitting.job import Job
from fenlei.lexicon import Lexicon, built_in
from fenlei.task import Task
from fenlei.text.dictionary import Dictionary, WordFeaturizer
from fenlei.text.ngrams import NgramFeaturizer, NgramSpec
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.words import is_spaced
from fenlei.training.linear.fit import Choice, LinearTrainer, Rows, Weights
from fenlei.zoo.settings import Ngrams, Solver, WordVectors


@dataclass(frozen=True)
class Features:
    normalizer: Normalizer
    ngrams: NgramFeaturizer
    words: WordFeaturizer | None = None
    lexicon: Lexicon | None = None

    @classmethod
    def fit(cls, texts: list[str], settings: Ngrams, label_count: int) -> Self:
        normalizer = Normalizer.fit(texts)
        spec = _spec(settings, is_spaced(normalizer.chunks(texts)))
        most = max(1, settings.max_weights // label_count)
        return cls(normalizer, NgramFeaturizer.fit(spec, normalizer.chunks(texts), most))

    def with_words(self, texts: list[str], lexicon: Lexicon) -> Self:
        words = WordFeaturizer.fit(Dictionary(lexicon.words), self.normalizer.chunks(texts))
        return type(self)(self.normalizer.knowing([lexicon.words]), self.ngrams, words, lexicon)

    def of(self, data: Dataset, task: Task) -> Rows:
        chunks = list(self.normalizer.chunks(data.texts))
        vectors: Floats = np.zeros((len(data), 0), np.float32)
        if self.words and self.lexicon:
            vectors = self.words.vectors(chunks, self.lexicon.vectors)
        ngrams = vstack([_rows(self.ngrams, chunk) for chunk in chunks], "csr")
        return Rows(ngrams, vectors, task.targets(data.labels))


def fit(job: Job) -> Candidate:
    data, folds = job.folded or (job.train, None)
    words = job.recipe.section(WordVectors) if job.recipe.has(WordVectors) else None
    with job.progress.task("Counting n-grams", None):
        features = Features.fit(data.texts, job.recipe.section(Ngrams), len(job.task.labels))
        if words:
            features = features.with_words(data.texts, _lexicon(job, data, features.normalizer))
        rows = replace(features.of(data, job.task), soft_targets=job.soft_targets)
    trainer = LinearTrainer(job.task, job.recipe.section(Solver), words, job.seed, job.progress)
    if folds is None:
        weights, choice = trainer.fit(rows, features.of(job.dev, job.task))
        return Candidate.of(_bundle(job, features, weights, choice), job)
    job.progress.note(f"Judging by cross-validation, then learning from all {len(data):,} rows")
    choice, logits = trainer.cross_validate(rows, folds)
    held = data.take(np.flatnonzero(folds >= 0))
    counts = {"train_rows": len(data), "dev_rows": len(held), "folds": int(folds.max()) + 1}
    whole = replace(job, train=data, dev=held, record=job.record.model_copy(update=counts))
    bundle = _bundle(whole, features, trainer.solve(rows, choice), choice)
    known = np.array([bool(text.strip()) for text in held.texts])
    return Candidate.of(bundle, whole, (logits * known[:, None], known)).on_part(held, job)


def _lexicon(job: Job, data: Dataset, normalizer: Normalizer) -> Lexicon:
    if job.vectors is None:
        return built_in()
    return read_lexicon(job.vectors, data.texts, normalizer, job.progress)


def _bundle(job: Job, features: Features, weights: Weights, choice: Choice) -> Bundle:
    spec, words, lexicon = features.ngrams.spec, features.words, features.lexicon
    chosen = {"char_ngrams": spec.characters, "word_ngrams": spec.words} | choice
    chosen = {key: chosen[key] for key in chosen if has_setting(job.recipe.sections, key)}
    job = replace(job, recipe=job.recipe.configure(chosen))
    arrays: dict[str, Any] = {
        "buckets": features.ngrams.buckets,
        "weights": np.asarray(weights.ngrams, np.float16),
        "bias": weights.bias,
    }
    files = {NORMALIZER: features.normalizer.to_bytes()}
    if not (words and lexicon):
        return new_bundle(job, LinearSpec(text=spec), files | {LINEAR: save(arrays)}, ["scipy"])
    head = np.ascontiguousarray(weights.vectors)
    arrays |= {"head": head, "word_weights": words.weights.astype(np.float16)}
    files |= {LINEAR: save(arrays), LEXICON: lexicon.to_bytes()}
    return new_bundle(job, LexicalSpec(text=spec), files, ["scipy"], credits=[lexicon.credit])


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
