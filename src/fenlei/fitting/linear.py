"""From labelled texts to the files of a linear model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from safetensors.numpy import save

from fenlei.bundle.manifest import LEXICON, LINEAR, NORMALIZER, LexicalSpec, LinearSpec
from fenlei.bundle.storage import Bundle
from fenlei.config import has_setting
from fenlei.data.dataset import Dataset
from fenlei.data.vectors import read_lexicon
from fenlei.errors import DataError, some
from fenlei.evaluation.metrics import headline_score
from fenlei.fitting.candidate import Candidate, finished, new_bundle
from fenlei.fitting.features import Features, ngram_counts
from fenlei.fitting.job import Job, emphasis_of
from fenlei.fitting.profiling import profile_of
from fenlei.inference.model import open_scorer
from fenlei.lexicon import built_in
from fenlei.training.linear.fit import Choice, Judged, LinearTrainer
from fenlei.training.linear.parts import Rows, Weights
from fenlei.training.linear.self_training import Pool
from fenlei.zoo.settings import Ngrams, Solver, WordVectors

_GUESSED_TEMPERATURE, _GUESSED_NOISE = 1.5, 0.15


def fit(job: Job) -> Candidate:
    uses_folds = job.folded and (job.pool or not job.is_dev_given)
    data, folds = job.folded if job.folded and uses_folds else (job.train, None)
    with job.progress.task("Counting n-grams", None):
        features = _features(job, data)
        rows = features.of(data.texts, job.targets(data))
        rows = replace(rows, soft_targets=job.soft_targets, emphasis=emphasis_of(data))
        trainer = _trainer(job, features)
    bundle_of = partial(_bundle, features, rows, trainer)
    if not len(data):
        return _from_names(job, features, trainer, rows)
    if folds is None and job.dev.texts == data.texts:  # no row could be held out
        choice = trainer.usual(rows)
        return Candidate.of(bundle_of(job, trainer.solve(rows, choice), choice), job)
    if folds is None:
        weights, judged = trainer.fit(rows, features.of(job.dev.texts, job.targets(job.dev)))
        notes = _verdict(job, judged, job.dev, "On dev")
        return Candidate.of(bundle_of(job, weights, judged.choice, notes), job)
    job.progress.note(f"Judging by cross-validation, then learning from all {len(data):,} rows")
    judged, held = trainer.cross_validate(rows, folds), data.take(np.flatnonzero(folds >= 0))
    notes, weights = (
        _verdict(job, judged, held, "In cross-validation"),
        trainer.solve(rows, judged.choice),
    )
    if job.is_dev_given:
        return Candidate.of(bundle_of(job, weights, judged.choice, notes), job)
    counts = {"train_rows": len(data), "dev_rows": len(held), "folds": int(folds.max()) + 1}
    whole = replace(job, train=data, dev=held, record=job.record.model_copy(update=counts))
    bundle = bundle_of(whole, weights, judged.choice, notes)
    known = np.array([bool(text.strip()) for text in held.texts])
    return Candidate.of(bundle, whole, (judged.logits * known[:, None], known)).on_part(held, job)


def _features(job: Job, data: Dataset) -> Features:
    texts = [*data.texts, *job.pool]
    features = Features.fit(data.texts, job.pool, job.recipe.section(Ngrams), len(job.task.labels))
    if not (job.pool or job.recipe.has(WordVectors)):
        return features
    if job.vectors is None:
        return features.with_words(texts, built_in())
    return features.with_words(
        texts, read_lexicon(job.vectors, texts, features.normalizer, job.progress)
    )


def _trainer(job: Job, features: Features) -> LinearTrainer:
    trainer = LinearTrainer(job.task, job.recipe.section(Solver), job.seed, job.progress)
    if features.words is None:
        return trainer
    names = [job.label_words.get(label) or label for label in job.task.labels]
    shuffled = [job.pool[row] for row in np.random.default_rng(job.seed).permutation(len(job.pool))]
    return replace(
        trainer,
        words=job.recipe.section(WordVectors) if job.recipe.has(WordVectors) else None,
        names=features.of(names, np.zeros(0)),
        pool=Pool(features.of(shuffled, np.zeros(0)), job.task) if shuffled else None,
    )


def _from_names(job: Job, features: Features, trainer: LinearTrainer, rows: Rows) -> Candidate:
    """With no labelled row. Nothing can be judged, so the scores' scale is a cautious guess."""
    assert trainer.names is not None
    meanings = trainer.names.vectors.round(4).tolist()
    if vague := [
        label
        for label, meaning in zip(job.task.labels, meanings, strict=True)
        if not any(meaning) or meanings.count(meaning) > 1
    ]:
        raise DataError(
            f"The names {some(vague)} do not say what their labels mean, and no row is labelled. "
            "Give `labels=` a table with a few words for each, or label some rows."
        )
    choice = trainer.usual(rows)
    bundle = _bundle(features, rows, trainer, job, trainer.solve(rows, choice), choice)
    guessed = {"temperature": _GUESSED_TEMPERATURE, "noise": _GUESSED_NOISE}
    task = replace(job.task, calibration=job.task.calibration.model_copy(update=guessed))
    scorer, texts = open_scorer(bundle, job.threads), job.pool[:: len(job.pool) // 2000 + 1]
    sample = replace(job, dev=Dataset(list(texts), [task.labels[0]] * len(texts)))
    profile = profile_of(bundle, scorer, task, scorer.logits(list(texts)), sample)
    model = finished(bundle.amend(profile=profile), task, {}, job, scorer)
    return Candidate(model, scorer.logits([]), 0.0, np.zeros(1))


def _verdict(job: Job, judged: Judged, held: Dataset, where: str) -> list[str]:
    """What was decided about the pool, if there is one."""
    if judged.with_pool is None or judged.without_pool is None:
        return []
    before, after = (
        headline_score(job.task, job.task.best_outcomes(logits, job.targets(held)))
        for logits in (judged.without_pool, judged.with_pool)
    )
    decision = (
        "so it is used" if judged.choice["pool_weight"] else "no clear gain, so it is not used"
    )
    note = (
        f"{where}, {job.task.score_titles[job.task.headline]} is {after:.1%} with the pool and "
        f"{before:.1%} without; {decision}."
    )
    job.progress.note(note)
    return [note]


def _bundle(
    features: Features,
    rows: Rows,
    trainer: LinearTrainer,
    job: Job,
    weights: Weights,
    choice: Choice,
    notes: Sequence[str] = (),
) -> Bundle:
    spec, words, lexicon = features.ngrams.spec, features.words, features.lexicon
    chosen = {"char_ngrams": spec.characters, "word_ngrams": spec.words} | choice
    chosen = {key: chosen[key] for key in chosen if has_setting(job.recipe.sections, key)}
    record = job.record.model_copy(
        update={"pool_rows": len(job.pool) * bool(choice["pool_weight"])}
    )
    job = replace(job, recipe=job.recipe.configure(chosen), record=record)
    pool = [trainer.pool.rows] if trainer.pool and choice["pool_weight"] else []
    arrays: dict[str, Any] = {
        "buckets": features.ngrams.buckets,
        "weights": np.ascontiguousarray(weights.ngrams, np.float16),
        "bias": weights.bias,
        "counts": ngram_counts(rows, *pool),
    }
    files = {NORMALIZER: features.normalizer.to_bytes()}
    facts = {"notes": list(notes)}
    if not (words and lexicon and job.recipe.has(WordVectors)):
        files[LINEAR] = save(arrays)
        return new_bundle(job, LinearSpec(text=spec), files, ["scipy"], **facts)
    head = np.zeros((lexicon.dim, len(weights.bias)), np.float32)
    head += 0 if weights.vectors is None else weights.vectors
    files[NORMALIZER] = features.normalizer.knowing([lexicon.words]).to_bytes()
    arrays |= {"head": head, "word_weights": words.weights.astype(np.float16)}
    files |= {LINEAR: save(arrays), LEXICON: lexicon.to_bytes()}
    return new_bundle(
        job, LexicalSpec(text=spec), files, ["scipy"], credits=[lexicon.credit], **facts
    )
