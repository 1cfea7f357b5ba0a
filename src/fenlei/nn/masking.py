"""Operations over real tokens only. `mask` is (batch, tokens), with a true in every row."""

from torch import Tensor

# Finite in every float type, and far below any activation.
_FAR_BELOW = -1e30


def zero_padding(states: Tensor, mask: Tensor) -> Tensor:
    """(batch, tokens, dim), with zeros at padded positions."""
    return states * mask.unsqueeze(-1).to(states.dtype)


def padding_bias(mask: Tensor, like: Tensor) -> Tensor:
    """(batch, tokens): added to a score, it rules padding out. Adding has no backward cost."""
    return (~mask).to(like.dtype) * _FAR_BELOW


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    """(batch, tokens, dim) → (batch, dim)."""
    states = states + padding_bias(mask, states).unsqueeze(-1)
    # `max` has the cheaper gradient, `amax` the cheaper graph.
    return states.max(dim=1).values if states.requires_grad else states.amax(dim=1)
