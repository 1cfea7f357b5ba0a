"""Training: from labelled data to a calibrated, scored, saved model."""

import platform
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack

import safetensors.numpy

from fenlei.bundle.manifest import NORMALIZER, DataRecord, Manifest, Probe
from fenlei.bundle.storage import Bundle, check_target, read_bundle
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.options import ReadOptions
from fenlei.errors import SettingsError, suggest, warn
from fenlei.evaluation.metrics import score
from fenlei.files import StrPath
from fenlei.inference.model import Model
from fenlei.progress import SILENT, Progress
from fenlei.workflows.calibrate import fit_calibration
from fenlei.workflows.evaluate import outcomes_of, run_model, unseen_labels
from fenlei.workflows.extras import require_extra
from fenlei.workflows.inputs import Data, Reading, as_dataset, as_splits, reading_like
from fenlei.workflows.job import Fitted, Job, targets_of
from fenlei.workflows.recipes import choose_recipe
from fenlei.workflows.training_data import (
    check_trainable,
    imbalance,
    rows_within,
    same_kind,
    train_and_dev,
    warn_of_weaknesses,
)
from fenlei.zoo.parts import Embedding
from fenlei.zoo.recipe import Recipe

DEVICES = ("auto", "cpu", "cuda", "mps")

_PROBE_TEXTS = (
    "主队终场前扳平比分，球迷齐声欢呼",
    "２０２４年第三季度ＧＤＰ數據今日發佈",
    "The new phone's battery lasts two days, but delivery was slow.",
)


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
    """
    start = read_bundle(Path(init_from)) if init_from else None
    recipe = choose_recipe(model, settings, config, encoder, start)
    check_run(seed, threads, device)
    if out is not None:
        check_target(Path(out))
    elif resume:
        raise SettingsError("resume needs `out`, beside which the checkpoint is kept.")
    if vectors is not None and (start or not recipe.has(Embedding)):
        raise SettingsError(
            f"This {recipe.name} has no embedding for --vectors to fill. They go with a new "
            "network, such as --model textcnn."
        )
    fit = _fitter(recipe)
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
    usable = rows_within(dev_rows, labels)
    progress.note(
        f"Training {recipe.name}{'' if model or start else ' (the default)'} on "
        f"{len(train_rows):,} rows, {len(labels)} labels"
    )
    checkpoint = Path(f"{Path(out).resolve()}.checkpoint") if out and recipe.needs_torch else None
    job = Job(
        recipe,
        labels,
        train_rows,
        dev_rows.take(usable),
        seed,
        threads,
        device,
        progress,
        vectors=Path(vectors) if vectors else None,
        start=start,
        checkpoint=checkpoint,
        resume=resume,
    )
    result = Model(_bundle(fit(job), job, source), threads)
    _calibrate_and_score(result, job, (dev_rows, usable), test)
    if out is not None:
        result.save(out, slim=slim)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return result


def _calibrate_and_score(
    model: Model, job: Job, dev: tuple[Dataset, list[int]], test: Dataset | None
) -> None:
    """`dev` is all dev rows, and the numbers of those in `job.dev`."""
    rows, usable = dev
    logits, known = run_model(model, rows, job.progress)
    calibration = fit_calibration(logits[usable], targets_of(job.dev, job.labels))
    model.bundle = model.bundle.amend(calibration=calibration)
    scores = {"dev": score(outcomes_of(model, rows, logits, known)).summary()}
    unseen_labels(model, rows)
    if test is not None:
        scores["test"] = score(
            outcomes_of(model, test, *run_model(model, test, job.progress))
        ).summary()
        unseen_labels(model, test)
    model.bundle = model.bundle.amend(scores=scores, probes=_probes(model))


def _suggest_balance(data: Dataset, recipe: Recipe) -> None:
    if recipe.settings()["training"]["class_weights"] == "none" and (message := imbalance(data)):
        select = " --set select=macro_f1" if recipe.needs_torch else ""
        warn(f"{message} If the rare ones matter, try --set class_weights=balanced{select}.")


def check_run(seed: int, threads: int | None, device: str) -> None:
    if not 0 <= seed < 2**32:
        raise SettingsError(f"The seed is {seed}. Give a whole number from 0 to {2**32 - 1}.")
    if threads is not None and threads < 1:
        raise SettingsError(f"threads is {threads}. Give 1 or more.")
    if device not in DEVICES:
        raise SettingsError(f"There is no device {device!r}. {suggest(device, DEVICES)}")


def _fitter(recipe: Recipe) -> Callable[[Job], Fitted]:
    """The slow imports wait until the data has been read and found sound."""
    if recipe.needs_torch:
        require_extra("train", f"Training {recipe.name}")

    def fit(job: Job) -> Fitted:
        if recipe.needs_torch:
            from fenlei.workflows import fit_network

            return fit_network.fit(job)
        from fenlei.workflows import fit_linear

        return fit_linear.fit(job)

    return fit


def _bundle(fitted: Fitted, job: Job, source: Dataset) -> Bundle:
    libraries = ("fenlei", "numpy", *fitted.libraries)
    manifest = Manifest(
        recipe=fitted.recipe.name,
        labels=job.labels,
        scorer=fitted.scorer,
        settings=fitted.recipe.settings(),
        seed=job.seed,
        data=DataRecord(
            name=Path(source.name).name.encode(errors="replace").decode(),
            sha256=source.sha256(),
            train_rows=len(job.train),
            dev_rows=len(job.dev),
            text_columns=list(source.text_columns),
            label_separator=source.label_separator,
        ),
        history=fitted.history,
        versions={name: _version(name) for name in libraries}
        | {"python": platform.python_version()},
    )
    normalizer = safetensors.numpy.save(fitted.normalizer.to_arrays())
    return Bundle(manifest, {NORMALIZER: normalizer, **fitted.files})


def _version(library: str) -> str:
    try:
        return version(library)
    except ImportError:  # installed under another name, as onnxruntime-gpu is
        return "unknown"


def _probes(model: Model) -> list[Probe]:
    answers = model.predict_proba(_PROBE_TEXTS).round(6).tolist()
    return [
        Probe(text=text, probabilities=answer)
        for text, answer in zip(_PROBE_TEXTS, answers, strict=True)
    ]
