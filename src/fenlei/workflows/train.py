"""Training: from labelled data to a calibrated, scored, saved model."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from fenlei.auto.plan import search
from fenlei.bundle.storage import check_target, read_bundle
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.training import (
    check_trainable,
    imbalance,
    rows_within,
    same_kind,
    train_and_dev,
    warn_of_weaknesses,
)
from fenlei.errors import SettingsError, warn
from fenlei.files import StrPath
from fenlei.fitting.candidate import add_scores
from fenlei.fitting.fit import fit
from fenlei.fitting.job import Job, check_run, record_of
from fenlei.fitting.recipes import choose_recipe, why_default
from fenlei.fitting.teaching import Pool, beside, read_pool
from fenlei.inference.model import Model
from fenlei.progress import SILENT, Progress
from fenlei.tables.options import ReadOptions
from fenlei.workflows.inputs import Data, Reading, as_dataset, as_splits, reading_like
from fenlei.zoo.parts import Embedding
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.registry import AUTO
from fenlei.zoo.settings import Search


def train(
    data: Data | Splits,
    model: str | None = None,
    out: StrPath | None = None,
    *,
    dev: Data | None = None,
    settings: Mapping[str, Any] | None = None,
    config: StrPath | None = None,
    encoder: StrPath | None = None,
    vectors: StrPath | None = None,
    init_from: StrPath | None = None,
    resume: bool = False,
    time_budget: str | float | None = None,
    unlabeled: Pool | None = None,
    min_rate: float | None = None,
    max_size: str | float | None = None,
    group_column: str | None = None,
    time_column: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    slim: bool = False,
    progress: Progress = SILENT,
    **reading: Unpack[Reading],
) -> Model:
    """Train the recipe named `model`, and save it in `out` if that is given.

    `data` is a file, a folder of splits, "sample" or `(texts, labels)`. `settings` win over the
    TOML file `config`. The dev and test scores are in the result's `manifest.scores`.
    `time_budget`, `unlabeled`, `min_rate` and `max_size` are for "auto", and imply it.
    """
    started = time.monotonic()
    constraints = {"time_budget": time_budget, "min_rate": min_rate, "max_size": max_size}
    constraints = {name: value for name, value in constraints.items() if value is not None}
    if constraints or unlabeled is not None:
        model = _only_auto(model, next(iter(constraints), "unlabeled"))
    start = read_bundle(Path(init_from)) if init_from else None
    recipe = choose_recipe(model, {**(settings or {}), **constraints}, config, encoder, start)
    check_run(seed, threads, device)
    if out is not None:
        check_target(Path(out))
    if resume and (out is None or recipe.has(Search)):
        raise SettingsError(
            "resume needs `out`, beside which the checkpoint is kept, and a model other than auto."
        )
    if vectors is not None and (start or not recipe.has(Embedding)):
        raise SettingsError(
            f"This {recipe.name} has no embedding for --vectors to fill. They go with a new "
            "network, such as --model textcnn."
        )
    options = ReadOptions(group_column=group_column, time_column=time_column, **reading)
    splits = as_splits(data, options, progress)
    source = splits.train
    check_trainable(source)
    warn_of_weaknesses(source)
    _suggest_balance(source, recipe)
    given_dev = (
        splits.dev if dev is None else as_dataset(dev, reading_like(source, options), progress)
    )
    train_rows, dev_rows = train_and_dev(source, given_dev, seed, progress)
    test = splits.test and same_kind(splits.test, source.is_multilabel)
    labels = sorted(train_rows.label_counts())
    usable = dev_rows.take(rows_within(dev_rows, labels))
    pool = []
    if unlabeled is not None:
        pool = read_pool(unlabeled, [source, dev_rows, test], beside(source, options), progress)
    progress.note(
        f"Training {recipe.name}{'' if model or start else f' ({why_default()})'} on "
        f"{len(train_rows):,} rows, {len(labels)} labels"
    )
    record = record_of(source, train_rows, usable)
    job = Job(recipe, labels, train_rows, usable, record, seed, threads, device, progress)

    slim = slim or bool(recipe.has(Search) and recipe.section(Search).max_size)

    def save(result: Model) -> None:
        if out is not None:
            result.save(out, slim=slim)

    if recipe.has(Search):
        return search(job, started, pool, (dev_rows, test), save)
    checkpoint = Path(f"{Path(out).resolve()}.checkpoint") if out and recipe.needs_torch else None
    job = replace(job, start=start, checkpoint=checkpoint, resume=resume)
    result = fit(replace(job, vectors=Path(vectors) if vectors else None)).model
    add_scores(result, job, dev_rows, test)
    save(result)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return result


def _only_auto(model: str | None, wish: str) -> str:
    if model and model.lower() != AUTO.name:
        raise SettingsError(
            f"--{wish.replace('_', '-')} goes with --model auto, not {model}. Leave one out."
        )
    return AUTO.name


def _suggest_balance(data: Dataset, recipe: Recipe) -> None:
    is_balanced = any(
        values.get("class_weights", "none") != "none" for values in recipe.settings().values()
    )
    if not is_balanced and (message := imbalance(data)):
        select = " --set select=macro_f1" if recipe.needs_torch else ""
        warn(f"{message} If the rare ones matter, try --set class_weights=balanced{select}.")
