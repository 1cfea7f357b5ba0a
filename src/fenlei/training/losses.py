"""The loss that goes with each head."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from fenlei.zoo import parts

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
