"""The loss that goes with each head."""

from collections.abc import Callable
from functools import partial

from torch import Tensor
from torch.nn import functional

from fenlei.zoo import parts

Loss = Callable[[Tensor, Tensor], Tensor]


def loss_for(head: parts.Part) -> Loss:
    """A function of logits (batch, labels) and label numbers (batch,)."""
    match head:
        case parts.LinearHead():
            return partial(functional.cross_entropy, label_smoothing=head.label_smoothing)
        case parts.CapsuleHead():
            return partial(margin_loss, head=head)
    raise TypeError(f"{head!r} is not a head")


def margin_loss(lengths: Tensor, targets: Tensor, head: parts.CapsuleHead) -> Tensor:
    present = functional.one_hot(targets, lengths.shape[1])
    short, long = (head.upper - lengths).relu(), (lengths - head.lower).relu()
    return (present * short**2 + head.absent_weight * (1 - present) * long**2).sum(dim=1).mean()
