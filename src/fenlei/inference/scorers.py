"""From raw texts to logits: by one backend, or by two members of which the first hands texts on."""

import numpy as np
import safetensors.numpy

from fenlei.arrays import Bools, Floats, sigmoid, softmax
from fenlei.bundle.manifest import MEMBERS, NORMALIZER, BlendSpec, Calibration
from fenlei.bundle.storage import Bundle, member
from fenlei.inference.backends import LinearBackend, NetworkBackend
from fenlei.text.normalize import Normalizer

# Uncalibrated logits (texts, labels), and whether each text holds anything known.
Scored = tuple[Floats, Bools]


class Single:
    def __init__(self, bundle: Bundle, backend: LinearBackend | NetworkBackend) -> None:
        self.normalizer = Normalizer.from_arrays(safetensors.numpy.load(bundle.files[NORMALIZER]))
        self.backend = backend
        self._label_count = len(bundle.manifest.labels)

    @property
    def singles(self) -> list["Single"]:
        return [self]

    def logits(self, texts: list[str]) -> Scored:
        logits = np.empty((len(texts), self._label_count), np.float32)
        known = np.empty(len(texts), bool)
        start = 0
        for chunk in self.normalizer.chunks(texts):
            rows = slice(start, start + len(chunk))
            logits[rows], known[rows] = self.backend.logits(chunk), self.normalizer.has_known(chunk)
            start = rows.stop
        logits[~known] = 0
        return logits, known


class Blend:
    def __init__(self, bundle: Bundle, spec: BlendSpec, threads: int | None) -> None:
        members = [member(bundle, name) for name in MEMBERS]
        self._spec = spec
        self._first, self._second = (open_scorer(one, threads) for one in members)
        self._calibrations = [one.manifest.calibration for one in members]

    @property
    def singles(self) -> list[Single]:
        return [*self._first.singles, *self._second.singles]

    def logits(self, texts: list[str]) -> Scored:
        logits, known, is_unsure = self._ask_first(texts)
        rows = np.flatnonzero(is_unsure)
        second = self._second.logits([texts[row] for row in rows.tolist()])
        logits[rows], known[rows] = mix(
            (logits[rows], known[rows]), rescale(second, self._calibrations[1]), self._spec.weight
        )
        return logits, known

    def hands_on(self, texts: list[str]) -> Bools:
        return self._ask_first(texts)[2]

    def _ask_first(self, texts: list[str]) -> tuple[Floats, Bools, Bools]:
        logits, known = rescale(self._first.logits(texts), self._calibrations[0])
        is_multilabel = self._calibrations[0].thresholds is not None
        return logits, known, certainty(logits, is_multilabel) < self._spec.threshold


def open_scorer(bundle: Bundle, threads: int | None) -> Single | Blend:
    spec = bundle.manifest.scorer
    if spec.kind == "blend":
        return Blend(bundle, spec, threads)
    if spec.kind == "linear":
        return Single(bundle, LinearBackend(bundle, spec))
    return Single(bundle, NetworkBackend(bundle.files, spec, threads))


def rescale(scored: Scored, calibration: Calibration) -> Scored:
    """As calibrated logits, the scale on which any two models can be mixed."""
    logits, known = scored
    return (logits / calibration.temperature + calibration.shift) * known[:, None], known


def certainty(logits: Floats, is_multilabel: bool) -> Floats:
    """Of calibrated logits: the answer's probability; with several labels, the weakest call's."""
    return sigmoid(np.abs(logits).min(axis=1)) if is_multilabel else softmax(logits).max(axis=1)


def mix(first: Scored, second: Scored, weight: float) -> Scored:
    """Where only one of the two can read a text, that one answers it."""
    shares = np.where(first[1], np.float32(weight), 1)[:, None] * second[1][:, None]
    return (1 - shares) * first[0] + shares * second[0], first[1] | second[1]
