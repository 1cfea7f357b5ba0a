"""From what a caller asks for to the recipe that will be trained."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fenlei.bundle.manifest import WEIGHTS
from fenlei.bundle.storage import Bundle
from fenlei.config import read_config
from fenlei.errors import SettingsError, some
from fenlei.files import StrPath
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.registry import DEFAULT, get_recipe

# They decide what a token id means, so a model that starts from another cannot change them.
_TOKEN_FIELDS = ("tokens", "ngrams", "buckets", "name")


def choose_recipe(
    name: str | None,
    settings: Mapping[str, Any] | None,
    config: StrPath | None,
    encoder: StrPath | None,
    start: Bundle | None,
) -> Recipe:
    base = _recipe_of(start, name) if start else get_recipe(name or DEFAULT)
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
    return recipe


def _recipe_of(start: Bundle, name: str | None) -> Recipe:
    """The saved model's network, with training settings to suit the new data."""
    recipe = get_recipe(start.manifest.recipe)
    if name and get_recipe(name) is not recipe:
        raise SettingsError(f"--init-from holds {recipe.name}, not {name}. Leave out --model.")
    if WEIGHTS not in list(start.files):
        raise SettingsError(
            f"The {recipe.name} model given to --init-from has no {WEIGHTS} to start from. Give a "
            "network that was saved without --slim."
        )
    saved = start.manifest.settings
    recipe = recipe.configure({name: saved[name] for name in saved if name != "training"})
    return recipe.configure({"int8": "auto"}) if recipe.has(Pretrained) else recipe
