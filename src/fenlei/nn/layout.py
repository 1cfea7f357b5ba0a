"""Token states as a channels-last image, one row high.

The view needs no copy, and torch and ONNX Runtime both have faster kernels for images than for
sequences.
"""

from torch import Tensor


def as_image(states: Tensor) -> Tensor:
    """(batch, tokens, dim) → (batch, dim, 1, tokens)."""
    return states.unsqueeze(1).permute(0, 3, 1, 2)


def from_image(image: Tensor) -> Tensor:
    """(batch, dim, 1, tokens) → (batch, tokens, dim)."""
    return image.permute(0, 2, 3, 1).flatten(1, 2)
