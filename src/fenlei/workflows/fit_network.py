"""From labelled texts to the files of a network. Importing this imports torch."""

import json

import safetensors.torch
import torch

from fenlei.bundle.manifest import GRAPH, VOCABULARY, WEIGHTS, NetworkScorer
from fenlei.nn.build import build_network
from fenlei.nn.embedders import TableEmbedder
from fenlei.text.normalize import Normalizer
from fenlei.text.tokens import TokenFeaturizer, TokenSpec, Unit
from fenlei.text.words import is_spaced
from fenlei.training.export import export_graph
from fenlei.training.hardware import choose_device, choose_precision, isolated_run
from fenlei.training.loop import Examples, Trainer
from fenlei.training.losses import loss_for
from fenlei.training.schedule import Schedule
from fenlei.workflows.job import Fitted, Job, label_numbers
from fenlei.workflows.vectors import pretrained_vectors
from fenlei.zoo.settings import Tokens, Training


def fit(job: Job) -> Fitted:
    device = choose_device(job.device)
    recipe, text = job.recipe, job.recipe.section(Tokens)
    with job.progress.task("Reading tokens", None):
        normalizer = Normalizer.fit(job.train.texts)
        characters = normalizer(job.train.texts)
        spec = _spec(text, is_spaced([characters]))
        by_character = spec.unit == "characters"
        most = (5000 if by_character else 30_000) if text.vocabulary == "auto" else text.vocabulary
        featurizer = TokenFeaturizer.fit(spec, characters, most, text.min_count)
        train = Examples(featurizer(characters), label_numbers(job.train, job.labels))
        dev = Examples(featurizer(normalizer(job.dev.texts)), label_numbers(job.dev, job.labels))
    if train.sequences.is_cut.any():
        job.progress.note(
            f"The limit of {spec.max_length * spec.windows:,} tokens cuts "
            f"{train.sequences.is_cut.mean():.1%} of the training texts. To read more of them, "
            "raise max_length or windows with --set."
        )
    pretrained = None
    if job.vectors:
        pretrained = pretrained_vectors(
            job.vectors, featurizer, normalizer, train.sequences, job.progress
        )
        recipe = recipe.configure({"embedding.dim": pretrained[1].shape[1]})
    if recipe.section(Training).embedder_rate == "auto":
        recipe = recipe.configure({"embedder_rate": recipe.section(Training).learning_rate})
    if recipe.section(Training).precision == "auto":
        recipe = recipe.configure({"precision": choose_precision(device)})
    schedule = Schedule.plan(recipe.section(Training), train.sequences.lengths)
    with isolated_run(job.seed, job.threads, device):
        network = build_network(recipe.parts, featurizer.id_count, len(job.labels))
        if pretrained and isinstance(network.embedder, TableEmbedder):
            network.embedder.start_from(*map(torch.from_numpy, pretrained))
        trainer = Trainer(network, loss_for(recipe.parts[-1]), schedule, device, job.seed)
        network = trainer.fit(train, dev, job.progress)
        job.progress.note(f"Keeping the weights of epoch {trainer.best_epoch['epoch']}")
        with job.progress.task("Exporting and checking the graph", None):
            graph = export_graph(network, train.sequences)
    chosen = {
        "tokens": "char" if by_character else "word",
        "vocabulary": most,
        "epochs": schedule.epochs,
        "batch_size": schedule.batch_size,
    }
    files = {
        VOCABULARY: json.dumps(featurizer.vocabulary, ensure_ascii=False).encode(),
        GRAPH: graph,
        WEIGHTS: safetensors.torch.save(network.state_dict()),
    }
    libraries = ("torch", "onnxruntime", "rjieba")
    scorer = NetworkScorer(text=spec)
    return Fitted(recipe.configure(chosen), normalizer, scorer, files, libraries, trainer.history)


def _spec(text: Tokens, spaced: bool) -> TokenSpec:
    unit: Unit = "characters"
    if spaced and text.tokens != "char":
        unit = "spaced-words"
    elif text.tokens == "word":
        unit = "chinese-words"
    return TokenSpec(
        unit=unit,
        max_length=text.max_length,
        windows=text.windows,
        spelling=text.spelling if unit == "chinese-words" else 0,
        ngrams=text.ngrams,
        buckets=text.buckets if text.ngrams > 1 else 0,
    )
