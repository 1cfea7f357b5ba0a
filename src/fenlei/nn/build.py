"""From a recipe's parts to a network, and from another network's weights to its own."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from fenlei.errors import SettingsError
from fenlei.nn import capsules, poolers
from fenlei.nn.encoders import attention, convolution, recurrent
from fenlei.nn.network import Embedder, Network
from fenlei.zoo import parts

# An encoder is made from its part and its input's width; a pooler or head, from the labels' too.
_MODULES: dict[type[parts.Part], Callable[..., Any]] = {
    parts.Convolution: convolution.ConvolutionEncoder,
    parts.Pyramid: convolution.PyramidEncoder,
    parts.SqueezeExcitation: attention.ExcitationEncoder,
    parts.Recurrent: recurrent.RecurrentEncoder,
    parts.SelfAttention: attention.SelfAttentionEncoder,
    parts.Transformer: attention.TransformerEncoder,
    parts.AttentionWeights: lambda part, dim: attention.WeightingEncoder(dim, part.dim),
    parts.MaxPool: lambda part, dim, labels: poolers.MaxPooler(dim),
    parts.FirstToken: lambda part, dim, labels: poolers.FirstTokenPooler(dim),
    parts.MeanPool: lambda part, dim, labels: poolers.MeanPooler(dim),
    parts.AttentionPool: lambda part, dim, labels: poolers.AttentionPooler(dim, part.dim),
    parts.FusedCapsules: capsules.FusedCapsulePooler,
    parts.Capsules: capsules.CapsulePooler,
    parts.CapsuleBranches: capsules.BranchedCapsulePooler,
    parts.LinearHead: poolers.LinearClassifier,
    parts.CapsuleHead: lambda part, dim, labels: poolers.CapsuleLengths(labels),
}


def build_network(embedder: Embedder, rest: Sequence[parts.Part], label_count: int) -> Network:
    """`rest` is the parts after the embedder, which depends on the data or on a download."""
    *middle, pooling, last = rest
    dim, encoders = embedder.dim, []
    for part in middle:
        encoders.append(_MODULES[type(part)](part, dim))
        dim = encoders[-1].dim
    if isinstance(pooling, parts.FinalStates) and isinstance(middle[-1], parts.Recurrent):
        pooler = poolers.FinalStatePooler(dim, middle[-1].units)
    else:
        pooler = _MODULES[type(pooling)](pooling, dim, label_count)
    return Network(embedder, encoders, pooler, _MODULES[type(last)](last, pooler.dim, label_count))


# The weights that have a row for each label, and for each token id.
_BY_LABEL = ("head.linear.weight", "head.linear.bias", ".routing.transforms")
_BY_ID = "embedder.table.weight"


@torch.no_grad()
def transfer(
    old: Mapping[str, Tensor], network: Network, labels: Mapping[int, int], ids: Mapping[int, int]
) -> None:
    """`labels` and `ids` map new numbers to old; rows that they leave out stay as initialised."""
    new = network.state_dict()
    for name in new.keys() | old.keys():
        rows = labels if name.endswith(_BY_LABEL) else ids if name == _BY_ID else None
        fixed = slice(0 if rows is None else 1, None)
        if name not in new or name not in old or new[name].shape[fixed] != old[name].shape[fixed]:
            raise SettingsError(
                "The network differs in shape from the one given to `init_from=`. Leave its sizes "
                "as they were; training settings may change."
            )
        if rows is None:
            new[name].copy_(old[name])
        else:
            new[name][list(rows)] = old[name][list(rows.values())]
