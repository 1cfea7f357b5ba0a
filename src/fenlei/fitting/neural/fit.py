"""From labelled texts to the files of a network. Importing this imports torch."""

from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import safetensors.torch
import torch

from fenlei.bundle.manifest import GRAPH, NORMALIZER, WEIGHTS
from fenlei.bundle.storage import Bundle
from fenlei.data.dataset import Dataset
from fenlei.errors import warn
from fenlei.fitting.candidate import new_bundle
from fenlei.fitting.job import Job, emphasis_of
from fenlei.fitting.neural import InputPipeline
from fenlei.graphs.export import export_graph
from fenlei.nn.build import build_network, transfer
from fenlei.nn.network import Network
from fenlei.progress import SILENT
from fenlei.text.sequences import Sequences
from fenlei.training.launch import team
from fenlei.training.neural.checkpoint import Checkpoint
from fenlei.training.neural.course import Course, Examples
from fenlei.training.neural.hardware import (
    choose_device,
    choose_precision,
    explain_memory,
    isolated_run,
)
from fenlei.training.neural.loop import Trainer
from fenlei.training.neural.optimization import loss_for
from fenlei.training.neural.schedule import Epoch, Schedule
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.recipe import Recipe
from fenlei.zoo.settings import Training


@dataclass(frozen=True)
class Trained:
    job: Job  # with every `auto` of its recipe resolved
    pipeline: InputPipeline
    network: Network  # on the CPU
    sequences: Sequences  # of the training texts
    history: list[Epoch]
    kept: Epoch  # the one whose weights the network has


def fit(job: Job) -> Bundle:
    device = choose_device(job.device)
    with isolated_run(job.seed, job.threads, device):
        found = train_network(job, device)
        with job.progress.task("Exporting and checking the graph", None):
            graph = export_graph(found.network, found.sequences)
    job, pipeline = found.job, found.pipeline
    weights = {name: weight.contiguous() for name, weight in found.network.state_dict().items()}
    files = pipeline.files | {GRAPH: graph, WEIGHTS: safetensors.torch.save(weights)}
    files[NORMALIZER] = pipeline.normalizer.to_bytes()
    libraries = ("torch", "onnxruntime", *pipeline.libraries)
    bundle = new_bundle(
        job, pipeline.scorer, files, libraries, history=found.history, credits=pipeline.credits
    )
    if not job.recipe.has(Pretrained):
        return bundle
    return _inputs(job).try_int8(bundle, job, found.kept["dev_micro_f1"])


def train_network(job: Job, device: torch.device) -> Trained:
    """To be called within `isolated_run`."""
    pipeline = _inputs(job).prepare(job)
    train, dev = (_examples(pipeline, data, job) for data in (job.train, job.dev))
    _note_cut_texts(pipeline, train, job)
    train = replace(train, soft_targets=job.soft_targets, emphasis=emphasis_of(job.train))
    whole = train.sequences
    if crop := pipeline.recipe.section(Training).crop:
        train = replace(train, sequences=whole.cropped(crop))
    recipe, schedule = _plan(pipeline.recipe, train, device)
    network = pipeline.network or build_network(
        pipeline.embedder, recipe.parts[1:], len(job.task.labels)
    )
    if job.start:
        _inherit(job.start, network, job.task.labels, pipeline.inherited_ids)
    job = replace(job, recipe=recipe)
    history, kept = _train(job, schedule, network, (train, dev), device)
    return Trained(job, pipeline, network, whole, history, kept)


def _inputs(job: Job) -> ModuleType:
    """transformers is slow to import, so only a network that has an encoder does."""
    return import_module(
        f"fenlei.fitting.neural.{'encoder' if job.recipe.has(Pretrained) else 'table'}"
    )


def _examples(pipeline: InputPipeline, data: Dataset, job: Job) -> Examples:
    return Examples(pipeline.featurizer(pipeline.normalizer(data.texts)), job.targets(data))


def _note_cut_texts(pipeline: InputPipeline, train: Examples, job: Job) -> None:
    text, share = pipeline.scorer.text, train.sequences.is_cut.mean()
    advice = " To read more of them, raise max_length or windows with `settings=`." if share else ""
    shown = "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
    job.progress.note(
        f"The limit of {text.max_length * text.windows:,} tokens cuts {shown} of the training "
        f"texts.{advice}"
    )


def _plan(recipe: Recipe, train: Examples, device: torch.device) -> tuple[Recipe, Schedule]:
    settings = recipe.section(Training)
    schedule = Schedule.plan(settings, train.sequences.lengths, len(train.targets))
    chosen = {
        "epochs": schedule.epochs,
        "batch_size": schedule.batch_size,
        "micro_batch": schedule.micro_batch,
        "embedder_rate": settings.learning_rate,
        "precision": choose_precision(device),
    }
    recipe = recipe.configure({k: v for k, v in chosen.items() if getattr(settings, k) == "auto"})
    if (device.type, settings.precision, chosen["precision"]) == ("cpu", "bfloat16", "float32"):
        # A model's card brings the setting from another machine. Emulated, an LSTM cannot run.
        warn("This processor has no bfloat16 instructions, so training uses float32.")
        recipe = recipe.configure({"precision": "float32"})
    return recipe, replace(schedule, settings=recipe.section(Training))


def _inherit(start: Bundle, network: Network, labels: list[str], ids: dict[int, int]) -> None:
    old = start.manifest.labels
    shared = {new: old.index(label) for new, label in enumerate(labels) if label in old}
    transfer(safetensors.torch.load(start.files[WEIGHTS]), network, shared, ids)


def _train(
    job: Job,
    schedule: Schedule,
    network: Network,
    data: tuple[Examples, Examples],
    device: torch.device,
) -> tuple[list[Epoch], Epoch]:
    """Every epoch's figures, and those of the one whose weights `network` is left with."""
    recipe = job.recipe
    checkpoint = Checkpoint(job.checkpoint, _identity(job)) if job.checkpoint else None
    course = Course(
        job.task,
        network.cpu(),
        loss_for(recipe.parts[-1], job.task),
        schedule,
        *data,
        job.seed,
        recipe.section(Pretrained).cache_mb if recipe.has(Pretrained) else 0,
        job.deadline,
        _saved_state(checkpoint, job),
    )
    if (size := team().place.size) > 1:
        job.progress.note(f"{size} processes share each batch of {schedule.batch_size}")
    with team().helping(partial(_help, course, device.type, job.threads)), explain_memory(schedule):
        trainer = Trainer(course, device, checkpoint)
        return trainer.fit(job.progress), trainer.kept_epoch


def _help(course: Course, kind: str, threads: int | None) -> None:
    """The part of every process but the first."""
    device = choose_device(kind)
    with isolated_run(course.seed, threads, device), explain_memory(course.schedule):
        Trainer(course, device, None).fit(SILENT)


def _saved_state(checkpoint: Checkpoint | None, job: Job) -> dict[str, Any] | None:
    if checkpoint and checkpoint.path.exists() and job.resume:
        state = checkpoint.load()
        job.progress.note(f"Resumed from {checkpoint.path}")
        return state
    if checkpoint and checkpoint.path.exists():
        warn(
            f"{checkpoint.path}: holds an unfinished run, which this one will replace. To go "
            "on with it, stop and add `resume=True`."
        )
    elif job.resume:
        job.progress.note("There is no checkpoint to resume from, so training starts afresh.")
    return None


def _identity(job: Job) -> dict[str, object]:
    """All that decides the model."""
    settings = {
        f"{section}.{field}": value
        for section, values in job.recipe.settings().items()
        for field, value in values.items()
    }
    return settings | {
        "model": job.recipe.name,
        "seed": job.seed,
        "training data": job.train.sha256(),
        **({"weights": hash(tuple(job.train.weights))} if job.train.weights else {}),
        "dev data": job.dev.sha256(),
        "vectors": job.vectors and [job.vectors.name, job.vectors.stat().st_size],
        "init_from": job.start and job.start.manifest.files,
    }
