"""From a recipe's parts to a network."""

from collections.abc import Sequence

from fenlei.nn.embedders import TableEmbedder
from fenlei.nn.encoders.convolution import ConvolutionEncoder
from fenlei.nn.heads import LinearClassifier
from fenlei.nn.network import Embedder, Encoder, Head, Network, Pooler
from fenlei.nn.poolers import MaxPooler
from fenlei.zoo import parts


def build_network(recipe_parts: Sequence[parts.Part], id_count: int, label_count: int) -> Network:
    first, *middle, pooling, last = recipe_parts
    embedder = _embedder(first, id_count)
    dim = embedder.dim
    encoders = []
    for part in middle:
        encoders.append(_encoder(part, dim))
        dim = encoders[-1].dim
    pooler = _pooler(pooling, dim)
    return Network(embedder, encoders, pooler, _head(last, pooler.dim, label_count))


def _embedder(part: parts.Part, id_count: int) -> Embedder:
    match part:
        case parts.Embedding():
            return TableEmbedder(part, id_count)
    raise TypeError(f"{part!r} is not an embedder")


def _encoder(part: parts.Part, dim: int) -> Encoder:
    match part:
        case parts.Convolution():
            return ConvolutionEncoder(part, dim)
    raise TypeError(f"{part!r} is not an encoder")


def _pooler(part: parts.Part, dim: int) -> Pooler:
    match part:
        case parts.MaxPool():
            return MaxPooler(dim)
    raise TypeError(f"{part!r} is not a pooler")


def _head(part: parts.Part, dim: int, label_count: int) -> Head:
    match part:
        case parts.LinearHead():
            return LinearClassifier(part, dim, label_count)
    raise TypeError(f"{part!r} is not a head")
