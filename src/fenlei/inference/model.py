"""A trained model, ready to answer."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.arrays import Bools, Floats, sigmoid, softmax
from fenlei.bundle.manifest import MANIFEST, Calibration, Manifest
from fenlei.bundle.storage import Bundle, damaged, read_bundle, write_bundle
from fenlei.errors import DataError, FenleiError, SettingsError, suggest, warn
from fenlei.files import StrPath
from fenlei.inference.answers import Answer, check_choice, multi_answers, single_answers
from fenlei.inference.backends import LinearBackend, NetworkBackend
from fenlei.inference.explain import Explanation, Odds, join_spans, occlude
from fenlei.inference.scorers import Blend, open_scorer
from fenlei.text.words import spaced_words

_PROBE_TOLERANCE = 0.01


class Model:
    """Answers never depend on the other texts in a call. Safe to share between threads.

    A text with no character that the model has met, an empty one for instance, gets no label,
    even probabilities (all zero from a multi-label model) and a zero vector.
    """

    def __init__(self, bundle: Bundle, threads: int | None = None) -> None:
        self.bundle = bundle
        self._threads = threads
        self._scorer = open_scorer(bundle, threads)

    @property
    def manifest(self) -> Manifest:
        return self.bundle.manifest

    @property
    def labels(self) -> list[str]:
        """The column order of `predict_proba`."""
        return list(self.manifest.labels)

    @property
    def is_multilabel(self) -> bool:
        return self.manifest.calibration.thresholds is not None

    def predict(self, texts: Iterable[str], *, min_score: float = 0.0) -> list[Any]:
        """Each text's label; None where the model abstains or scores below `min_score`.

        A multi-label model gives a list of labels for each text, best first, and perhaps empty.
        """
        if self.is_multilabel:
            return [answer.labels for answer in self.answers(texts, min_score=min_score)]
        check_choice(1, min_score)
        logits, known = self.logits(texts)
        if min_score > 0:
            known &= self.calibrate(logits, known).max(axis=1) >= min_score
        names = np.array([*self.labels, None], dtype=object)
        return names[np.where(known, logits.argmax(axis=1), -1)].tolist()

    def predict_proba(self, texts: Iterable[str]) -> Floats:
        """Calibrated probabilities, (texts, labels)."""
        return self.calibrate(*self.logits(texts))

    def answers(
        self, texts: Iterable[str], *, top_k: int = 1, min_score: float = 0.0
    ) -> list[Answer]:
        """Each text's label with its score and the `top_k` best labels."""
        check_choice(top_k, min_score)
        return self.decide(*self.logits(texts), top_k=top_k, min_score=min_score)

    def embed(self, texts: Iterable[str]) -> Floats:
        """The vectors that the model classifies, (texts, dim); of a blend, its first network's."""
        for single in self._scorer.singles:
            if isinstance(backend := single.backend, NetworkBackend):
                break
        else:
            raise FenleiError(
                f"This {self.manifest.recipe} model has no dense representation to give. Train "
                "one that has, such as textcnn; every network in `fenlei models` does."
            )
        texts = _checked(texts)
        vectors = [
            backend.representation(chunk) * single.normalizer.has_known(chunk)[:, None]
            for chunk in single.normalizer.chunks(texts or [""])
        ]
        return np.concatenate(vectors)[: len(texts)]

    def hands_on(self, texts: Iterable[str]) -> Bools | None:
        """Which texts a blend or cascade hands to its second member; None from other models."""
        return self._scorer.hands_on(_checked(texts)) if isinstance(self._scorer, Blend) else None

    def explain(self, text: str, *, label: str | None = None) -> Explanation:
        """The spans of `text` that pushed toward and against the answer, or toward `label`."""
        if label is not None and label not in self.labels:
            raise SettingsError(f"The model has no label {label!r}. {suggest(label, self.labels)}")
        logits, known = self.logits([text])
        first, *others = self._scorer.singles
        method = "exact" if isinstance(first.backend, LinearBackend) and not others else "occlusion"
        if not known[0]:
            return Explanation(text, None, 0.0, method, [])
        number = int(logits.argmax()) if label is None else self.labels.index(label)
        temperature = self.manifest.calibration.temperature
        odds = Odds(number, temperature, is_independent=self.is_multilabel)
        characters, origins = first.normalizer([text]), first.normalizer.origins(text)
        firsts, lasts = spaced_words(characters)
        starts, ends, rest = origins[firsts], origins[lasts - 1] + 1, None
        if isinstance(first.backend, LinearBackend) and not others:
            direction = odds.direction(logits[0])
            weights = np.add.reduceat(first.backend.contributions(characters, direction), firsts)
            spans = join_spans(text, starts, ends, weights)
            rest = float(logits[0] @ direction) - sum(span.weight for span in spans)
        else:
            read = slice(max(single.backend.units_read for single in (first, *others)))
            found = occlude(
                text, starts[read], ends[read], lambda cut: odds.of(self.logits(cut)[0])
            )
            spans = join_spans(text, *found)
        score = float(self.calibrate(logits, known)[0, number])
        return Explanation(text, self.labels[number], score, method, spans, rest)

    def logits(self, texts: Iterable[str]) -> tuple[Floats, Bools]:
        """Uncalibrated scores (texts, labels), and whether each text holds anything known."""
        return self._scorer.logits(_checked(texts))

    def calibrate(self, logits: Floats, known: Bools) -> Floats:
        """Probabilities, from what `logits` returned."""
        probabilities = calibrate(logits, self.manifest.calibration)
        return probabilities * known[:, None] if self.is_multilabel else probabilities

    def decide(
        self, logits: Floats, known: Bools, *, top_k: int = 1, min_score: float = 0.0
    ) -> list[Answer]:
        """Answers, from what `logits` returned."""
        probabilities = self.calibrate(logits, known)
        if (thresholds := self.manifest.calibration.thresholds) is None:
            return single_answers(self.labels, probabilities, known, top_k, min_score)
        given = probabilities >= np.maximum(thresholds, min_score)
        return multi_answers(self.labels, probabilities, known, top_k, given)

    def save(self, folder: StrPath, *, slim: bool = False) -> None:
        """Write the model; `slim` leaves out the weights that only further training needs."""
        write_bundle(self.bundle, Path(folder), slim=slim)

    def __reduce__(self) -> tuple[Any, ...]:
        """For process pools and scikit-learn: the copy needs no access to the model's folder."""
        return Model, (Bundle(self.manifest, dict(self.bundle.files)), self._threads)

    def __repr__(self) -> str:
        return f"<fenlei.Model {self.manifest.recipe}, {len(self.labels)} labels>"


def load(folder: StrPath, *, threads: int | None = None) -> Model:
    """Open a saved model. It needs no torch and no network."""
    path = Path(folder)
    bundle = read_bundle(path)
    probes = bundle.manifest.probes
    try:
        model = Model(bundle, threads)
        now = model.predict_proba([probe.text for probe in probes])
        then = np.reshape([probe.probabilities for probe in probes], now.shape)
    except FenleiError:
        raise
    except (KeyError, ValueError, IndexError) as error:
        raise damaged(path, f"{MANIFEST} does not fit the other files ({error})") from error
    if not np.allclose(now, then, rtol=0, atol=_PROBE_TOLERANCE):
        versions = ", ".join(f"{name} {at}" for name, at in bundle.manifest.versions.items())
        warn(
            f"{path}: the model no longer gives its stored answers to its probe texts, so a "
            f"library behaves differently here. Evaluate it again; it was saved with {versions}."
        )
    return model


def calibrate(logits: Floats, calibration: Calibration) -> Floats:
    scaled = logits.astype(np.float64) / calibration.temperature
    return (
        softmax(scaled) if calibration.thresholds is None else sigmoid(scaled + calibration.shift)
    )


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes) or getattr(texts, "ndim", 1) != 1:
        raise DataError("Expected a list of texts. Pass one text as [text], a table as one column.")
    texts = list(texts)
    if not all(issubclass(kind, str) for kind in set(map(type, texts))):
        index = next(i for i, text in enumerate(texts) if not isinstance(text, str))
        raise DataError(
            f"Text {index} is {texts[index]!r}, not a string. Pass a missing one as ''."
        )
    return texts
