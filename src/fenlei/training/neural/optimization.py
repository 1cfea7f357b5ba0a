"""What training minimises, and which optimiser moves which weights."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn, optim
from torch.nn import functional

from fenlei.nn.embedders import TableEmbedder
from fenlei.nn.network import Network
from fenlei.zoo import parts
from fenlei.zoo.settings import Training

Loss = Callable[[Tensor, Tensor], Tensor]


def loss_for(head: parts.Part, is_multilabel: bool = False) -> Loss:
    """From logits (batch, labels) and targets to each row's loss (batch,).

    Targets are label numbers (batch,), or flags or probabilities (batch, labels).
    """
    match head:
        case parts.LinearHead() if is_multilabel:
            return _ranking_loss
        case parts.LinearHead():
            return partial(
                functional.cross_entropy, label_smoothing=head.label_smoothing, reduction="none"
            )
        case parts.CapsuleHead():
            return partial(margin_loss, head=head)
    raise TypeError(f"{head!r} is not a head")


def _ranking_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """log(1 + Σ e^absent) + log(1 + Σ e^-present).

    Unlike a sigmoid for each label, it is not swamped by the many absent ones.
    """
    present = targets.float()
    sides = torch.stack([logits + (1 - present).log(), present.log() - logits]).clamp(min=-1e9)
    return functional.pad(sides, (0, 1)).logsumexp(dim=2).sum(dim=0)


def margin_loss(lengths: Tensor, targets: Tensor, head: parts.CapsuleHead) -> Tensor:
    flags = functional.one_hot(targets, lengths.shape[1]) if targets.ndim == 1 else targets
    present = flags.float()
    short, long = (head.upper - lengths).relu(), (lengths - head.lower).relu()
    return (present * short**2 + head.absent_weight * (1 - present) * long**2).sum(dim=1)


# Above this many numbers, updating only a batch's rows is quicker than updating the table.
_LARGE_TABLE = 2_000_000


def build_optimizers(network: Network, settings: Training) -> list[optim.Optimizer]:
    """Each group's `peak` is the learning rate that the schedule scales."""
    embedder = network.embedder
    embedding = [weight for weight in embedder.parameters() if weight.requires_grad]
    rest = [w for name, w in network.named_parameters() if not name.startswith("embedder.")]
    rate = settings.learning_rate if settings.embedder_rate == "auto" else settings.embedder_rate
    optimizers: list[optim.Optimizer] = []
    if isinstance(embedder, TableEmbedder) and _is_worth_sparse(embedder.table.weight):
        embedder.table.sparse = True
        optimizers.append(optim.SparseAdam([{"params": embedding, "peak": rate}]))
        embedding = []
    groups = [
        *_groups(embedding, rate, settings.weight_decay),
        *_groups(rest, settings.learning_rate, settings.weight_decay),
    ]
    return [*optimizers, optim.AdamW(groups, fused=True)]


def _is_worth_sparse(table: Any) -> bool:
    return table.device.type == "cpu" and table.numel() > _LARGE_TABLE


def _groups(weights: list[nn.Parameter], peak: float, decay: float) -> list[dict[str, Any]]:
    """Matrices decay; biases and norms do not."""
    return [
        {"params": members, "peak": peak, "weight_decay": decay if is_matrix else 0}
        for is_matrix in (True, False)
        if (members := [weight for weight in weights if (weight.ndim > 1) == is_matrix])
    ]
