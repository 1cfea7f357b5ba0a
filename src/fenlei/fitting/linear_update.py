"""From a saved linear model and new rows to the files of the updated model."""

from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy

from fenlei.arrays import Floats, Ints
from fenlei.bundle.manifest import LEXICON, LINEAR, NORMALIZER
from fenlei.bundle.storage import Bundle
from fenlei.fitting.features import Features, ngram_counts
from fenlei.fitting.job import Job, emphasis_of, fit_normalizer
from fenlei.lexicon import Lexicon
from fenlei.text.dictionary import Dictionary, WordFeaturizer
from fenlei.text.ngrams import BUCKETS, NgramFeaturizer
from fenlei.training.linear.parts import Weights
from fenlei.training.linear.update import change_for


def update_linear(start: Bundle, job: Job) -> Bundle:
    """It keeps every n-gram, and gains those of the new rows."""
    arrays, labels = safetensors.numpy.load(start.files[LINEAR]), job.task.labels
    features = _features(start, arrays, job)
    rows = features.of(job.train.texts, job.targets(job.train))
    rows = replace(rows, emphasis=emphasis_of(job.train))
    kept = np.append(0, 1 + features.ngrams.buckets.searchsorted(arrays["buckets"]))
    old = _weights(arrays, start.manifest.labels, labels, kept, rows.ngrams.shape[1])
    data, added = start.manifest.data, ngram_counts(rows)
    old_rows, counts = data.train_rows + data.taught_rows + data.pool_rows, np.zeros(len(added))
    # 0.1.0 kept no counts. How common an n-gram is among the new rows gives a rough idea.
    guess = 1 + np.maximum(0.01, added[kept] - 1.0) * old_rows / len(job.train)
    counts[kept] = arrays.get("counts", guess)
    is_new = ~np.isin(labels, start.manifest.labels)
    task = start.manifest.task.with_labels(labels)
    new = old + change_for(task, rows, old.logits(rows), counts, old_rows, is_new)
    arrays |= {
        "buckets": features.ngrams.buckets,
        "weights": np.ascontiguousarray(new.ngrams, np.float16),
        "bias": new.bias,
        "counts": np.minimum(counts + added, 0xFFFF).astype(np.uint16),
    }
    if features.words:
        arrays["head"] = np.ascontiguousarray(new.vectors, np.float32)
    files = {LINEAR: safetensors.numpy.save(arrays), NORMALIZER: features.normalizer.to_bytes()}
    return Bundle(start.manifest, {**start.files, **files}).amend(labels=labels, files={})


def _features(start: Bundle, arrays: dict[str, Any], job: Job) -> Features:
    normalizer, scorer = fit_normalizer(replace(job, start=start)), start.manifest.scorer
    spec: Any = getattr(scorer, "text", None)
    met = NgramFeaturizer.fit(spec, normalizer.chunks(job.train.texts), BUCKETS).buckets
    features = Features(normalizer, NgramFeaturizer(spec, np.union1d(arrays["buckets"], met)))
    if "head" not in arrays:
        return features
    lexicon = Lexicon.from_bytes(start.files[LEXICON])
    words = WordFeaturizer(Dictionary(lexicon.words), arrays["word_weights"])
    return replace(features, words=words, lexicon=lexicon)


def _weights(
    arrays: dict[str, Any], old: list[str], labels: list[str], kept: Ints, columns: int
) -> Weights:
    """The saved ones, in their new places. A new label starts as the mean of the others."""

    def widened(table: Floats) -> Floats:
        mean = table.mean(axis=-1, keepdims=True, dtype=np.float32)
        places = [old.index(label) if label in old else -1 for label in labels]
        return np.concatenate([table, mean], axis=-1)[..., places]

    ngrams = np.zeros((columns, len(labels)), np.float32)
    ngrams[kept] = widened(arrays["weights"])
    head = widened(arrays.get("head", np.zeros((0, len(old)), np.float32)))
    return Weights(ngrams, head, widened(arrays["bias"]))
