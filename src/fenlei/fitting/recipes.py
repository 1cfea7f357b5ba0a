"""From what a caller asks for to the recipe that will be trained."""

from collections.abc import Mapping
from typing import Any, TypeVar

from fenlei.bundle.storage import Bundle
from fenlei.config import flatten
from fenlei.errors import SettingsError, some
from fenlei.extras import has_extra, require_extra
from fenlei.files import StrPath
from fenlei.text.normalize import Normalizer
from fenlei.text.words import is_spaced
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.pretrained import BERT_CHINESE, BERT_ENGLISH
from fenlei.zoo.recipe import Preset, Recipe
from fenlei.zoo.registry import FAST, LEXICAL, RECIPES

# They decide what a token id means, so a model that starts from another cannot change them.
_TOKEN_FIELDS = (".tokens", ".ngrams", ".buckets", ".name", ".pattern")
_CHOSEN_AFRESH = ("training.", "svm.", "words.", "blend.weight", "encoder.int8")


Chosen = TypeVar("Chosen", bound=Preset)


def configured(base: Chosen, settings: Mapping[str, Any], encoder: StrPath | None = None) -> Chosen:
    chosen = _with_encoder(base.configure(settings), encoder)
    if chosen.needs_torch:
        require_extra("train", f"Training {chosen.name}")
    return chosen


def _with_encoder(chosen: Chosen, encoder: StrPath | None) -> Chosen:
    if encoder is None:
        return chosen
    if not chosen.has(Pretrained):
        raise SettingsError(f"{chosen.name} takes no `encoder=`. Add `model='bert'`, for one.")
    return chosen.configure({"encoder.name": str(encoder)})


def balance_advice(chosen: Preset) -> str | None:
    """What to try on imbalanced labels; None if it is being tried."""
    if chosen.balance != "none":
        return None
    values = {"class_weights": "balanced"} | ({"select": "macro_f1"} if chosen.needs_torch else {})
    return f"If the rare ones matter, try `settings={values}`."


def encoder_for(part: Pretrained, texts: list[str]) -> str:
    if part.name != "auto":
        return part.name
    return BERT_ENGLISH if is_spaced(Normalizer.fit([]).chunks(texts)) else BERT_CHINESE


def default_recipe() -> tuple[Recipe, str]:
    """With the reason for it."""
    if has_extra("train"):
        return FAST, "the default with torch; `model='lexical'` is quicker"
    return LEXICAL, "the default without torch"


def continuing(
    start: Bundle, name: str | None, settings: Mapping[str, Any], encoder: StrPath | None
) -> Recipe:
    """The saved model's recipe, with training settings to suit the new data.

    That of a blend which no recipe made is its first member's.
    """
    held = start.manifest.recipe
    if name and name.lower() != held:
        raise SettingsError(f"`init_from=` holds {held}, not {name}. Leave out `model=`.")
    if not (recipe := RECIPES.get(held)):
        return continuing(start.members()[0], None, settings, encoder)
    if not recipe.needs_torch and (settings or encoder):
        raise SettingsError(f"An update of {held} keeps its settings. Leave out `settings=`.")
    saved = flatten(start.manifest.settings)
    base = recipe.configure({k: v for k, v in saved.items() if not k.startswith(_CHOSEN_AFRESH)})
    recipe = _with_encoder(base.configure(settings), encoder)
    before, after = flatten(base.settings()), flatten(recipe.settings())
    if changed := [k for k in before if k.endswith(_TOKEN_FIELDS) and before[k] != after[k]]:
        raise SettingsError(f"{some(changed)} must stay as in the model given to `init_from=`.")
    return recipe
