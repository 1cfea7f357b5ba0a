"""The loss that goes with each head."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from fenlei.zoo import parts

Loss = Callable[[Tensor, Tensor], Tensor]


def loss_for(head: parts.Part) -> Loss:
    """From logits (batch, labels) and targets to each row's loss (batch,).

    Targets are label numbers (batch,) or, with several labels per text, flags (batch, labels).
    """
    match head:
        case parts.LinearHead():
            return partial(_cross_entropy, smoothing=head.label_smoothing)
        case parts.CapsuleHead():
            return partial(margin_loss, head=head)
    raise TypeError(f"{head!r} is not a head")


def _cross_entropy(logits: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    if targets.ndim == 1:
        return functional.cross_entropy(
            logits, targets, label_smoothing=smoothing, reduction="none"
        )
    # log(1 + Σ e^absent) + log(1 + Σ e^-present). Unlike a sigmoid for each label, it is not
    # swamped by the many absent ones.
    sides = torch.stack([logits.masked_fill(targets, -1e9), (-logits).masked_fill(~targets, -1e9)])
    return functional.pad(sides, (0, 1)).logsumexp(dim=2).sum(dim=0)


def margin_loss(lengths: Tensor, targets: Tensor, head: parts.CapsuleHead) -> Tensor:
    present = functional.one_hot(targets, lengths.shape[1]) if targets.ndim == 1 else targets.long()
    short, long = (head.upper - lengths).relu(), (lengths - head.lower).relu()
    return (present * short**2 + head.absent_weight * (1 - present) * long**2).sum(dim=1)
