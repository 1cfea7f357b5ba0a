"""What a comparison sets side by side: recipes to train, and saved models."""

import hashlib
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fenlei.auto.settings import MODELS, get_model
from fenlei.config import flatten, has_setting
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.reader import reading_like
from fenlei.errors import DataError, SettingsError, some, warn
from fenlei.evaluation.comparison import Run
from fenlei.extras import require_extra
from fenlei.files import StrPath
from fenlei.inference.model import Model, load
from fenlei.progress import Progress
from fenlei.tables.options import ReadOptions
from fenlei.task import Task
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.recipe import Preset
from fenlei.zoo.registry import NGRAM


@dataclass(frozen=True)
class Trainee:
    name: str
    recipe: Preset
    vectors: Path | None

    @property
    def identity(self) -> str:
        vectors = self.vectors and [self.vectors.name, self.vectors.stat().st_size]
        return _digest([self.recipe.name, self.recipe.identity(), vectors])


@dataclass(frozen=True)
class Saved:
    """Something with answers for the test texts. Only this class knows that it is a model."""

    name: str
    _model: Model

    @property
    def identity(self) -> str:
        """Of all that its answers depend on: the same weights may be calibrated anew."""
        manifest = self._model.manifest.model_dump(mode="json")
        return _digest([self._model.bundle.digests(), manifest])

    @property
    def task(self) -> Task:
        return self._model.task

    def reading(self, options: ReadOptions) -> ReadOptions:
        return reading_like(self._model.manifest.data, self.task, options)

    def has_learned(self, data: Dataset) -> bool:
        return self._model.manifest.data.sha256 == data.sha256()

    def numbering(self, labels: list[str]) -> list[str]:
        """Its own labels follow the data's, so stored runs keep their numbers."""
        return list(dict.fromkeys([*labels, *self.task.labels]))

    def answer(self, texts: list[str], labels: list[str], progress: Progress) -> Run:
        model, labels = self._model, self.numbering(labels)
        model.logits(texts[:8])  # warm up
        started = time.perf_counter()
        logits, known = model.scorer.score_rows(texts, progress)
        rate = len(texts) / (time.perf_counter() - started)
        numbers = np.array([labels.index(label) for label in self.task.labels])
        predicted = self.task.stored(self.task.decide(logits, known), numbers)
        return Run(None, predicted, None, rate, model.bundle.size(), self.name)


def open_saved(name: str, threads: int | None) -> Saved:
    return Saved(name, load(name, threads=threads))


def names_in(models: Iterable[StrPath]) -> list[str]:
    """In the user's order, with recipes in their own spelling."""
    parts = models.split(",") if isinstance(models, str) else models
    names = (str(name).strip() for name in parts if name)
    return [name.lower() if name.lower() in MODELS else name for name in names if name]


def choose_contenders(
    names: list[str],
    settings: Mapping[str, Any],
    encoder: StrPath | None,
    vectors: StrPath | None,
    threads: int | None,
) -> list[Trainee | Saved]:
    """`ngram` comes first. A setting goes to every recipe that has it; `name:key`, to that one."""
    unused = set(values := flatten(settings))
    contenders: list[Trainee | Saved] = []
    for name in dict.fromkeys([NGRAM.name, *names]):
        if name not in MODELS and (Path(name).exists() or Path(name).name != name):
            contenders.append(open_saved(name, threads))
            continue
        recipe = get_model(name)
        if recipe.needs_torch:
            require_extra("train", f"Training {name}")
        own, used = settings_for(recipe, values)
        unused -= used
        recipe = recipe.configure(own)
        if encoder and recipe.has(Pretrained):
            recipe = recipe.configure({"encoder.name": str(encoder)})
        contenders.append(
            Trainee(name, recipe, Path(vectors) if vectors and recipe.takes_vectors else None)
        )
    recipes = [contender.recipe for contender in contenders if isinstance(contender, Trainee)]
    if encoder and not any(recipe.has(Pretrained) for recipe in recipes):
        unused.add("`encoder=`")
    if vectors and not any(recipe.takes_vectors for recipe in recipes):
        unused.add("`vectors=`")
    if unused:
        raise SettingsError(
            f"None of these models takes {', '.join(sorted(unused))}. `fenlei models NAME` lists "
            "a model's settings."
        )
    return contenders


def settings_for(recipe: Preset, values: Mapping[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """Those of `values` that it has, then those marked `name:key` for it; and the keys used."""
    shared = {key: value for key, value in values.items() if has_setting(recipe.sections, key)}
    marked = [key for key in values if key.startswith(f"{recipe.name}:")]
    own = {key.partition(":")[2]: values[key] for key in marked}
    return {key: shared[key] for key in shared if key not in own} | own, {*shared, *marked}


def _digest(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:8]


def cautions(contenders: list[Trainee | Saved], given: Splits, test: Dataset) -> list[str]:
    notes = []
    if not test.task.is_exclusive:
        notes.append(
            "Texts have several labels, so accuracy is the share whose whole set is right."
        )
    known = set(given.train.label_counts())
    if unseen := sorted(set(test.label_counts()) - known):
        notes.append(
            f"Only the test rows have {some(unseen)}; trained models get those rows wrong."
        )
    for saved in (one for one in contenders if isinstance(one, Saved)):
        if saved.task.is_exclusive != test.task.is_exclusive:
            raise DataError(
                f"{saved.name}: only one of it and the data has several labels per text. Compare "
                "it on data of its own kind."
            )
        if odd := sorted(known ^ set(saved.task.labels)):
            notes.append(
                f"{saved.name} has a different label set from the data, in {some(odd)}. Rows with "
                "a label that it lacks count as wrong."
            )
        if saved.has_learned(given.test or given.train):
            notes.append(
                f"{saved.name} was trained on these test rows, so its scores are too high. Give "
                "`test=` rows that it has not seen."
            )
    for note in notes:
        warn(note)
    return notes
