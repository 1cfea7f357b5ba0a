"""The studies as release 0.1.0 defined them, so that a folder of its runs can be finished."""

from dataclasses import replace

from fenlei.zoo.parts import Pretrained
from fenlei.zoo.registry import RECIPES
from fenlei.zoo.study import FULL, REDUCED, Arm, Source, Study, Values

_NOTE = (
    "This folder was begun by release 0.1.0, so it keeps that release's schedules, test rows and "
    "random word vectors. For today's study, choose a new folder."
)
_WORDS = {
    "tokens": "word",
    "max_length": 100,
    "min_count": 2,
    "vocabulary": "auto",
    "embedding.dim": 300,
    "token_dropout": 0.45,
    "channel_dropout": 0.2,
    "embedder_rate": 0.005,
    "max_epochs": 8,
}
_FROZEN = {"frozen_layers": "all", "epochs": 10, "patience": 3, "learning_rate": 0.002}
_ABLATED = ("rounds", "widths", "transforms")


def first_edition(study: Study, scale: str) -> Study:
    now = study.scales[scale]
    settings, seeds = {**now.settings, "from_lexicon": False}, now.seeds
    if "int8" in settings and scale == FULL:
        settings["min_epochs"] = 3
    elif "int8" in settings:
        settings["int8"], seeds = True, 1
    elif (study.name, scale) == ("gru-capsule", REDUCED):
        settings = {"from_lexicon": False}
    experiments = [
        replace(one, source=_source(one.source, scale), arms=[_arm(study, arm) for arm in one.arms])
        for one in study.experiments
    ]
    then = replace(now, seeds=seeds, note=_NOTE, settings=settings)
    return replace(study, experiments=experiments, scales={scale: then})


def _source(source: Source, scale: str) -> Source:
    test = 1800 if source.name == "sogou-long" else 2000
    source = replace(source, rows=(*source.rows[:2], test))
    if not source.folders:
        return source
    whole, fetched, sample = source.folders
    folders = (sample, whole, fetched)
    return replace(source, name=sample, folders=folders if scale == REDUCED else folders[::-1])


def _arm(study: Study, arm: Arm) -> Arm:
    recipe = RECIPES[arm.recipe]
    if study.name == "ccnn" or not recipe.needs_torch:
        return arm
    if study.name == "gru-capsule":
        return replace(arm, settings=_WORDS)
    if not recipe.has(Pretrained):
        return replace(arm, settings={}, reduced={}, tries=({"max_epochs": 8}, {"max_epochs": 20}))
    if ablated := {key: arm.settings[key] for key in _ABLATED if key in arm.settings}:
        return replace(arm, settings=ablated, reduced=_FROZEN)
    short: Values = {"max_length": 48} if study.name == "bc-capsnet" else {}
    return replace(arm, settings=short, reduced={})
