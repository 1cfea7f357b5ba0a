"""From normalised characters to logits, for each kind of saved model."""

import json
import sys
from collections.abc import Callable, Mapping

import numpy as np
import safetensors.numpy

from fenlei.arrays import Floats, offsets_of
from fenlei.bundle.manifest import (
    GRAPH,
    LINEAR,
    TOKENIZER,
    VOCABULARY,
    EncoderSpec,
    LinearSpec,
    NetworkSpec,
)
from fenlei.bundle.storage import Bundle
from fenlei.text.ngrams import NgramFeaturizer
from fenlei.text.normalize import SPACE, Characters
from fenlei.text.sequences import Sequences
from fenlei.text.tokens import TokenFeaturizer

# Small batches keep a layer's output in the processor's cache for the next.
_BATCH_TOKENS = 512


class LinearBackend:
    units_read = sys.maxsize

    def __init__(self, bundle: Bundle, scorer: LinearSpec) -> None:
        arrays = safetensors.numpy.load(bundle.files[LINEAR])
        self._featurizer = NgramFeaturizer(scorer.text, arrays["buckets"])
        self._weights = arrays["weights"].astype(np.float32)
        self._bias = arrays["bias"]

    def logits(self, chunk: Characters) -> Floats:
        """(texts, labels), before calibration."""
        counts, norms = self._featurizer(chunk)
        return counts @ self._weights / norms[:, None] + self._bias

    def contributions(self, text: Characters, direction: Floats) -> Floats:
        """What each code of one text adds to `logits @ direction`, n-grams being shared evenly."""
        counts, norms = self._featurizer(text)
        columns, starts, ends = self._featurizer.occurrences(text)
        values = np.bincount(counts.col, counts.data)[columns] / np.bincount(columns)[columns]
        solid = text.codes != SPACE
        before = offsets_of(solid)
        shares = self._weights[columns] @ direction * values / norms[0]
        shares /= np.maximum(1, before[ends] - before[starts])
        steps = np.bincount(starts, shares, len(before)) - np.bincount(ends, shares, len(before))
        return np.cumsum(steps)[:-1] * solid


class NetworkBackend:
    def __init__(
        self, files: Mapping[str, bytes], scorer: NetworkSpec | EncoderSpec, threads: int | None
    ) -> None:
        import onnxruntime

        self._featurizer: Callable[[Characters], Sequences]
        if isinstance(scorer, EncoderSpec):
            from fenlei.text.subwords import SubwordFeaturizer

            self._featurizer = SubwordFeaturizer(scorer.text, files[TOKENIZER].decode())
        else:
            self._featurizer = TokenFeaturizer(scorer.text, json.loads(files[VOCABULARY]))
        # About how many characters, or spaced words, reach the network.
        per_token = 2 if getattr(scorer.text, "unit", "") == "chinese-words" else 1
        self.units_read = scorer.text.max_length * scorer.text.windows * per_token
        # Padding changes the order of sums, and int8's rounding would magnify the difference.
        self._padded = not (isinstance(scorer, EncoderSpec) and scorer.int8)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads or 0
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # it would keep a plan for every shape met
        self._session = onnxruntime.InferenceSession(
            files[GRAPH], options, providers=["CPUExecutionProvider"]
        )

    def logits(self, chunk: Characters) -> Floats:
        return self._run("logits", chunk)

    def representation(self, chunk: Characters) -> Floats:
        """(texts, dim)."""
        return self._run("representation", chunk)

    def _run(self, output: str, chunk: Characters) -> Floats:
        sequences = self._featurizer(chunk)
        batches = list(sequences.by_length(_BATCH_TOKENS, padded=self._padded))
        results = [
            self._session.run([output], {"token_ids": token_ids, "mask": mask})[0]
            for token_ids, mask in map(sequences.pad, batches)
        ]
        return sequences.combine(np.concatenate(results)[np.argsort(np.concatenate(batches))])
