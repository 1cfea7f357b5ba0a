"""Every model that `--model` names."""

from fenlei.errors import SettingsError, suggest
from fenlei.zoo import ours, pretrained, scratch
from fenlei.zoo.recipe import Recipe

RECIPES = {recipe.name: recipe for recipe in (*ours.RECIPES, *scratch.RECIPES, *pretrained.RECIPES)}


def get_recipe(name: str) -> Recipe:
    if name.lower() not in RECIPES:
        raise SettingsError(f"There is no model named {name!r}. {suggest(name, RECIPES)}")
    return RECIPES[name.lower()]
