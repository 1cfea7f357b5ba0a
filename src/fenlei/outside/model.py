"""An outside model behind the scorer seam, with a manifest that says what is known of it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fenlei.arrays import Floats
from fenlei.bundle.manifest import DataRecord, Manifest, Spec
from fenlei.bundle.storage import Bundle
from fenlei.errors import BundleError
from fenlei.inference.explain import Explanation
from fenlei.inference.model import Model
from fenlei.inference.scorer import Scored, Scorer
from fenlei.outside.source import Source
from fenlei.outside.spelling import Spelling
from fenlei.task import Task, with_hierarchy
from fenlei.task.multi import MultiLabel
from fenlei.task.single import SingleLabel
from fenlei.text.normalize import Normalizer

_LEAST = 1e-7  # probability, so that logits are finite
_BELOW = 0.999  # keeps a label that was not given from tying with the one that was


class OutsideScorer(Scorer):
    """Its logits give back the source's probabilities, under a task with no calibration."""

    def __init__(self, source: Source, task: Task, spelling: Spelling) -> None:
        self.source, self._spelling, self._is_exclusive = source, spelling, task.is_exclusive
        self._gives_one = not source.is_multilabel
        self._numbers = {label: number for number, label in enumerate(task.labels)}
        self.batch_texts, self.is_slow = source.batch_texts, source.is_slow

    @cached_property
    def normalizer(self) -> Normalizer:  # type: ignore[override]
        """Only to find a text's words, for an explanation."""
        return Normalizer.fit([])

    def logits(self, texts: list[str]) -> Scored:
        labels, own, known = self.source.answer(texts)
        found = np.zeros((len(texts), len(self._numbers) + 1))  # the last is for any other label
        merge = np.add if self._gives_one else np.maximum
        for label, column in zip(labels, own.T, strict=True):
            number = self._numbers.get(self._spelling(label), -1)
            found[:, number] = merge(found[:, number], column)
        found, other = found[:, :-1], found[:, -1]
        best = found.max(axis=1, initial=0, keepdims=True)
        if self._is_exclusive or self._gives_one:
            known = known & (best[:, 0] > other)
        logits = _exclusive(found, best) if self._is_exclusive else self._independent(found)
        return (logits * known[:, None]).astype(np.float32), known

    def _independent(self, found: Floats) -> Floats:
        if self._gives_one:  # its best label is its answer, however unsure
            rows, best = np.arange(len(found)), found.argmax(axis=1)
            found[rows, best] = np.maximum(found[rows, best], 0.5)
        found = found.clip(_LEAST, 1 - _LEAST)
        return np.log(found / (1 - found))


def _exclusive(found: Floats, best: Floats) -> Floats:
    """The labels that a reply does not name share what is left of the probability."""
    is_unnamed = found == 0
    left = (1 - found.sum(axis=1)) / np.maximum(1, is_unnamed.sum(axis=1))
    found = np.where(is_unnamed, np.minimum(left[:, None], _BELOW * best), found)
    return np.log(np.maximum(found / np.maximum(best, _LEAST), _LEAST))


class OutsideModel(Model):
    def __init__(self, source: Source, task: Task, spelling: Spelling) -> None:
        manifest = _Manifest(
            recipe=source.name,
            labels=task.labels,
            scorer=_Spec(renames=spelling.renames, is_exclusive=task.is_exclusive),
            calibration=task.calibration,
            settings={},
            seed=0,
            data=DataRecord(name="", sha256="", train_rows=0, dev_rows=0, text_columns=[]),
            versions={},
            files={"source": source.digest},
        )
        bundle = _Bundle(manifest, _NoFiles(source.name), source.size)
        super().__init__(bundle, None, OutsideScorer(source, task, spelling))

    def explain(self, text: str, *, label: str | None = None) -> Explanation:
        """It has no spans, unless the model can be asked about parts of the text."""
        if is_local(self):
            return super().explain(text, label=label)
        (answer,) = self.answers([text])
        return Explanation(text, answer.label, answer.score, "none", [])


def task_over(labels: list[str], *, is_multilabel: bool, hierarchy: str | None = None) -> Task:
    """It gives no ancestor that the source did not."""
    flat = (MultiLabel if is_multilabel else SingleLabel).over(sorted(labels))
    return with_hierarchy(flat, hierarchy, thresholds=[1.0])


def source_of(model: Model) -> Source | None:
    return model.scorer.source if isinstance(model.scorer, OutsideScorer) else None


def is_local(model: Model) -> bool:
    """Whether it computes its answers here, unlike a file, or a function that may cost money."""
    return (source := source_of(model)) is None or source.is_local


def can_answer(model: Model, texts: list[str]) -> bool:
    return (source := source_of(model)) is None or source.can_answer(texts)


def speed_of(model: Model, measure: Callable[[], float]) -> float | None:
    """What `measure` finds; but a function is never asked only to be timed, and a file has none."""
    return measure() if (source := source_of(model)) is None or source.is_local else source.rate


class _Spec(Spec):
    renames: dict[str, str]
    is_exclusive: bool


class _Manifest(Manifest):
    labels: list[str]  # a file or a function may have shown fewer than two
    scorer: _Spec  # type: ignore[assignment]


@dataclass(frozen=True)
class _Bundle(Bundle):
    own_size: int

    def size(self) -> int:
        return self.own_size


@dataclass(frozen=True)
class _NoFiles(Mapping[str, bytes]):
    """Whatever would save, copy or join the model starts by listing its files, and is refused."""

    name: str

    def __iter__(self) -> Iterator[str]:
        raise BundleError(
            f"{self.name} is not a fenlei model, so it cannot be saved, alone or in a cascade. "
            "Distil a student from it, without `cascade=True`."
        )

    def __getitem__(self, name: str) -> bytes:
        raise KeyError(name)

    def __len__(self) -> int:
        return 0
