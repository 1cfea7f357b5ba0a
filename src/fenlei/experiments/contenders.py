"""What a comparison sets side by side: recipes to train, and saved models."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fenlei.auto.settings import MODELS, get_model
from fenlei.config import flatten, has_setting
from fenlei.data.dataset import Dataset, Splits
from fenlei.errors import DataError, SettingsError, some, warn
from fenlei.extras import require_extra
from fenlei.files import StrPath
from fenlei.inference.model import Model, load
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
    name: str
    model: Model

    @property
    def identity(self) -> str:
        return _digest([self.model.bundle.digests(), self.model.labels])


def choose_contenders(
    names: Iterable[StrPath],
    settings: Mapping[str, Any],
    encoder: StrPath | None,
    vectors: StrPath | None,
    threads: int | None,
) -> list[Trainee | Saved]:
    """`ngram` comes first. A setting goes to every recipe that has it; `name:key`, to that one."""
    unused = set(values := flatten(settings))
    contenders: list[Trainee | Saved] = []
    given = [str(name).strip() for name in names]
    for name in dict.fromkeys(
        [NGRAM.name, *(n.lower() if n.lower() in MODELS else n for n in given)]
    ):
        if name not in MODELS and (Path(name).exists() or Path(name).name != name):
            contenders.append(Saved(name, load(name, threads=threads)))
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
    tested = (given.test or given.train).sha256()
    for saved in (one for one in contenders if isinstance(one, Saved)):
        if type(saved.model.task) is not type(test.task):
            raise DataError(
                f"{saved.name}: only one of it and the data has several labels per text. Compare "
                "it on data of its own kind."
            )
        if odd := sorted(known ^ set(saved.model.labels)):
            notes.append(
                f"{saved.name} has a different label set from the data, in {some(odd)}. Rows with "
                "a label that it lacks count as wrong."
            )
        if saved.model.manifest.data.sha256 == tested:
            notes.append(
                f"{saved.name} was trained on these test rows, so its scores are too high. Give "
                "`test=` rows that it has not seen."
            )
    for note in notes:
        warn(note)
    return notes
