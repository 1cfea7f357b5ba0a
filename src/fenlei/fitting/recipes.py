"""From what a caller asks for to the recipe that will be trained."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fenlei.bundle.manifest import WEIGHTS
from fenlei.bundle.storage import Bundle, is_for_training
from fenlei.config import read_config
from fenlei.errors import SettingsError, some
from fenlei.extras import has_extra, require_extra
from fenlei.files import StrPath
from fenlei.text.normalize import Normalizer
from fenlei.text.words import is_spaced
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.pretrained import BERT_CHINESE, BERT_ENGLISH
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.registry import FAST, NGRAM, RECIPES, get_recipe

# They decide what a token id means, so a model that starts from another cannot change them.
_TOKEN_FIELDS = ("tokens", "ngrams", "buckets", "name")


def choose_recipe(
    name: str | None,
    settings: Mapping[str, Any] | None,
    config: StrPath | None,
    encoder: StrPath | None,
    start: Bundle | None,
) -> Recipe:
    base = _recipe_of(start, name) if start else get_recipe(name) if name else _default()
    recipe = base.configure(read_config(Path(config)) if config else {}, settings or {})
    if encoder is not None:
        if not recipe.has(Pretrained):
            raise SettingsError(f"{recipe.name} takes no --encoder. Add --model bert, for one.")
        recipe = recipe.configure({"encoder.name": str(encoder)})
    before, after = base.settings(), recipe.settings()
    changed = [
        f"{section}.{field}"
        for section in before
        for field in _TOKEN_FIELDS
        if before[section].get(field) != after[section].get(field)
    ]
    if start and changed:
        raise SettingsError(f"{some(changed)} must stay as in the model given to --init-from.")
    if recipe.needs_torch:
        require_extra("train", f"Training {recipe.name}")
    return recipe


def encoder_for(part: Pretrained, texts: list[str]) -> str:
    if part.name != "auto":
        return part.name
    return BERT_ENGLISH if is_spaced(Normalizer.fit([]).chunks(texts)) else BERT_CHINESE


def _default() -> Recipe:
    return FAST if has_extra("train") else NGRAM


def why_default() -> str:
    if has_extra("train"):
        return "the default with torch; --model ngram is quicker"
    return "the default without torch; the `train` extra brings fast, which is more accurate"


def _recipe_of(start: Bundle, name: str | None) -> Recipe:
    """The saved model's network, with training settings to suit the new data."""
    if start.manifest.recipe not in RECIPES:
        raise SettingsError(
            f"--init-from holds a {start.manifest.recipe} of two models. Give one of them: its "
            "subfolder first or second."
        )
    recipe = get_recipe(start.manifest.recipe)
    if name and get_recipe(name) is not recipe:
        raise SettingsError(f"--init-from holds {recipe.name}, not {name}. Leave out --model.")
    if not any(map(is_for_training, start.files)):
        raise SettingsError(
            f"The {recipe.name} model given to --init-from has no {WEIGHTS} to start from. Give a "
            "network that was saved without --slim."
        )
    saved = start.manifest.settings
    kept = {name: saved[name] for name in saved if name not in ("training", "svm")}
    recipe = recipe.configure(kept)
    return recipe.configure({"int8": "auto"}) if recipe.has(Pretrained) else recipe
