"""Every model that `--model` names."""

from fenlei.errors import SettingsError, suggest
from fenlei.zoo.parts import Convolution, Embedding, LinearHead, MaxPool
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.settings import Ngrams, Solver, Tokens, Training

NGRAM = Recipe(
    "ngram",
    "A linear model over hashed character n-grams, and words for spaced text",
    suits="any data; the quickest to train and to run",
    paper=None,
    sections={"text": Ngrams(), "training": Solver()},
)

TEXTCNN = Recipe(
    "textcnn",
    "Parallel convolutions and a maximum over positions",
    suits="short texts with many labelled rows; dense vectors of texts",
    paper="Kim 2014",
    sections={
        "text": Tokens(),
        "embedding": Embedding(),
        "conv": Convolution(widths=(2, 3, 4), filters=100),
        "pool": MaxPool(),
        "head": LinearHead(),
        "training": Training(),
    },
)

RECIPES = {recipe.name: recipe for recipe in (NGRAM, TEXTCNN)}
DEFAULT = NGRAM.name


def get_recipe(name: str) -> Recipe:
    if name.lower() not in RECIPES:
        raise SettingsError(f"There is no model named {name!r}. {suggest(name, RECIPES)}")
    return RECIPES[name.lower()]
