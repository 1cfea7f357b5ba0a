"""Training: from labelled data to a calibrated, scored, saved model."""

import platform
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import safetensors.numpy

from fenlei.bundle.manifest import NORMALIZER, Calibration, DataRecord, Manifest, Probe
from fenlei.bundle.storage import Bundle, check_target, read_bundle
from fenlei.data.dataset import Dataset, Splits
from fenlei.data.options import ReadOptions
from fenlei.errors import DataError, SettingsError, some, suggest
from fenlei.evaluation.calibration import fit_temperature
from fenlei.evaluation.metrics import score
from fenlei.files import StrPath
from fenlei.inference.model import Model
from fenlei.progress import SILENT, Progress
from fenlei.workflows.evaluate import outcomes_of, run_model, unseen_labels
from fenlei.workflows.extras import require_extra
from fenlei.workflows.inputs import Data, Reading, as_dataset, as_splits
from fenlei.workflows.job import Fitted, Job, label_numbers
from fenlei.workflows.recipes import choose_recipe
from fenlei.workflows.training_data import checked_labels, train_and_dev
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
    options = ReadOptions(**reading)
    splits = as_splits(data, options, progress)
    labels = checked_labels(splits.train)
    given_dev = splits.dev if dev is None else as_dataset(dev, options, progress)
    train_rows, dev_rows = train_and_dev(splits.train, given_dev, seed, progress)
    usable = np.flatnonzero(np.isin(dev_rows.labels, labels))
    if not len(usable):
        raise DataError(
            f"{dev_rows.name}: shares no label with the training data, which has {some(labels)}. "
            "Spell the labels alike in both."
        )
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
    result = Model(_bundle(fit(job), job, splits.train), threads)

    logits, known = run_model(result, dev_rows, progress)
    temperature = fit_temperature(logits[usable], label_numbers(job.dev, labels))
    result.bundle = result.bundle.amend(calibration=Calibration(temperature=temperature))
    scores = {"dev": score(outcomes_of(result, dev_rows, logits, known))}
    unseen_labels(result, dev_rows)
    if (test := splits.test) is not None:
        scores["test"] = score(outcomes_of(result, test, *run_model(result, test, progress)))
        unseen_labels(result, test)
    result.bundle = result.bundle.amend(
        scores={split: found.summary() for split, found in scores.items()}, probes=_probes(result)
    )
    if out is not None:
        result.save(out, slim=slim)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return result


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
