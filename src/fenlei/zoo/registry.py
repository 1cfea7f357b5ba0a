"""Every model that `--model` names."""

from fenlei.errors import SettingsError, suggest
from fenlei.zoo import pretrained, scratch
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.settings import Ngrams, Solver

NGRAM = Recipe(
    "ngram",
    "A linear model over hashed character n-grams, and words for spaced text",
    suits="any data; the quickest to train and to run",
    paper=None,
    sections={"text": Ngrams(), "training": Solver()},
)

RECIPES = {recipe.name: recipe for recipe in (NGRAM, *scratch.RECIPES, *pretrained.RECIPES)}
DEFAULT = NGRAM.name


def get_recipe(name: str) -> Recipe:
    if name.lower() not in RECIPES:
        raise SettingsError(f"There is no model named {name!r}. {suggest(name, RECIPES)}")
    return RECIPES[name.lower()]
