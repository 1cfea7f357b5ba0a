"""From a recipe's parts to a network."""

from collections.abc import Sequence

from fenlei.nn.capsules import BranchedCapsulePooler, CapsulePooler, FusedCapsulePooler
from fenlei.nn.encoders.attention import SelfAttentionEncoder, WeightingEncoder
from fenlei.nn.encoders.convolution import ConvolutionEncoder, PyramidEncoder
from fenlei.nn.encoders.excitation import ExcitationEncoder
from fenlei.nn.encoders.recurrent import RecurrentEncoder
from fenlei.nn.encoders.transformer import TransformerEncoder
from fenlei.nn.network import Embedder, Encoder, Head, Network, Pooler
from fenlei.nn.poolers import (
    AttentionPooler,
    CapsuleLengths,
    FinalStatePooler,
    FirstTokenPooler,
    LinearClassifier,
    MaxPooler,
    MeanPooler,
)
from fenlei.zoo import parts


def build_network(embedder: Embedder, rest: Sequence[parts.Part], label_count: int) -> Network:
    """`rest` is the parts after the embedder, which depends on the data or on a download."""
    *middle, pooling, last = rest
    dim = embedder.dim
    encoders = []
    for part in middle:
        encoders.append(_encoder(part, dim))
        dim = encoders[-1].dim
    pooler = _pooler(pooling, dim, middle, label_count)
    return Network(embedder, encoders, pooler, _head(last, pooler.dim, label_count))


def _encoder(part: parts.Part, dim: int) -> Encoder:
    match part:
        case parts.Convolution():
            return ConvolutionEncoder(part, dim)
        case parts.Pyramid():
            return PyramidEncoder(part, dim)
        case parts.SqueezeExcitation():
            return ExcitationEncoder(part, dim)
        case parts.Recurrent():
            return RecurrentEncoder(part, dim)
        case parts.SelfAttention():
            return SelfAttentionEncoder(part, dim)
        case parts.Transformer():
            return TransformerEncoder(part, dim)
        case parts.AttentionWeights():
            return WeightingEncoder(dim, part.dim)
    raise TypeError(f"{part!r} is not an encoder")


def _pooler(part: parts.Part, dim: int, before: list[parts.Part], label_count: int) -> Pooler:
    match part:
        case parts.MaxPool():
            return MaxPooler(dim)
        case parts.FirstToken():
            return FirstTokenPooler(dim)
        case parts.MeanPool():
            return MeanPooler(dim)
        case parts.AttentionPool():
            return AttentionPooler(dim, part.dim)
        case parts.FinalStates() if isinstance(before[-1], parts.Recurrent):
            return FinalStatePooler(dim, before[-1].units)
        case parts.FusedCapsules():
            return FusedCapsulePooler(part, dim, label_count)
        case parts.Capsules():
            return CapsulePooler(part, dim, label_count)
        case parts.CapsuleBranches():
            return BranchedCapsulePooler(part, dim, label_count)
    raise TypeError(f"{part!r} is not a pooler")


def _head(part: parts.Part, dim: int, label_count: int) -> Head:
    match part:
        case parts.LinearHead():
            return LinearClassifier(part, dim, label_count)
        case parts.CapsuleHead():
            return CapsuleLengths(label_count)
    raise TypeError(f"{part!r} is not a head")
