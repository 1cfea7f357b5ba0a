"""Operations over real tokens only. `mask` is (batch, tokens), with a true in every row."""

from torch import Tensor
from torch.nn import functional


def as_image(states: Tensor) -> Tensor:
    """(batch, tokens, dim) → (batch, dim, 1, tokens), a channels-last image one row high.

    The view needs no copy, and torch and ONNX Runtime have faster kernels for images.
    """
    return states.unsqueeze(1).permute(0, 3, 1, 2)


def from_image(image: Tensor) -> Tensor:
    """(batch, dim, 1, tokens) → (batch, tokens, dim)."""
    return image.permute(0, 2, 3, 1).flatten(1, 2)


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


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """(batch, tokens, dim) → (batch, dim)."""
    return zero_padding(states, mask).sum(dim=1) / token_counts(mask, states)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """(batch, tokens, n) → the same shape, summing to 1 over each text's real tokens."""
    return (scores + padding_bias(mask, scores).unsqueeze(-1)).softmax(dim=1)


def token_counts(mask: Tensor, like: Tensor) -> Tensor:
    """(batch, 1)."""
    return mask.long().sum(dim=1, keepdim=True).to(like.dtype)


def strided_max(states: Tensor, mask: Tensor, size: int, stride: int) -> tuple[Tensor, Tensor]:
    """The maximum over `size` positions, at every `stride`th; with the mask of the result."""
    states = states + padding_bias(mask, states).unsqueeze(-1)
    states = functional.pad(states, (0, 0, 0, size - 1), value=_FAR_BELOW)
    pooled = from_image(functional.max_pool2d(as_image(states), (1, size), (1, stride)))
    mask = mask[:, ::stride]
    return zero_padding(pooled, mask), mask
