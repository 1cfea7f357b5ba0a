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
    raise TypeError(f"{head!r} is not a head")
