"""The front of a network that starts from a pretrained encoder."""

import math
from typing import Any

from fenlei.bundle.manifest import ENCODER_CONFIG, TOKENIZER, EncoderScorer
from fenlei.errors import SettingsError
from fenlei.nn.pretrained import PretrainedEmbedder, layer_stack
from fenlei.text.pieces import PieceFeaturizer
from fenlei.text.tokens import PieceSpec
from fenlei.training.encoders import config_of, empty_encoder, load_encoder, positions_of
from fenlei.workflows.fitting.front import Front
from fenlei.workflows.fitting.job import Job, fit_normalizer
from fenlei.workflows.recipes import encoder_for
from fenlei.zoo.parts import Pretrained
from fenlei.zoo.settings import Pieces


def prepare(job: Job) -> Front:
    part = job.recipe.section(Pretrained)
    name = part.name
    if job.start:
        model = empty_encoder(job.start.files[ENCODER_CONFIG])
        tokenizer = job.start.files[TOKENIZER].decode()
    else:
        name = encoder_for(part, job.train.texts)
        model, tokenizer = load_encoder(name)
    frozen = _frozen_layers(part, model)
    job.progress.note(f"Encoder {name}: {model.config.num_hidden_layers} layers, {frozen} frozen")
    spec = _spec(job, positions_of(model))
    featurizer = PieceFeaturizer(spec, tokenizer)
    normalizer = fit_normalizer(job, lower=not featurizer.knows_capitals)
    chosen = {"encoder.name": name, "frozen_layers": frozen, "text": spec.model_dump()}
    return Front(
        job.recipe.configure(chosen),
        normalizer.knowing(featurizer.vocabulary),
        featurizer,
        PretrainedEmbedder(model, frozen),
        EncoderScorer(text=spec),
        {TOKENIZER: tokenizer.encode(), ENCODER_CONFIG: config_of(model)},
        ("transformers", "tokenizers"),
    )


def _frozen_layers(part: Pretrained, model: Any) -> int:
    layers = model.config.num_hidden_layers if layer_stack(model) else 0
    if part.frozen_layers == "auto":
        return layers // 3
    if part.frozen_layers == "all":
        return layers
    if part.frozen_layers > layers:
        raise SettingsError(
            f"frozen_layers is {part.frozen_layers}, but this encoder has {layers} layers that can "
            "be frozen. Lower it."
        )
    return part.frozen_layers


def _spec(job: Job, positions: int) -> PieceSpec:
    text = job.recipe.section(Pieces)
    if text.max_length <= positions:
        return PieceSpec(max_length=text.max_length, windows=text.windows)
    windows = math.ceil(text.max_length / positions) * text.windows
    job.progress.note(
        f"The encoder reads at most {positions} tokens, so max_length = {text.max_length} is read "
        f"in up to {windows} windows."
    )
    return PieceSpec(max_length=positions, windows=windows)
