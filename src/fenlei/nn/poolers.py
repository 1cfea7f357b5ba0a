"""Poolers turn token states into one vector per text."""

from torch import Tensor

from fenlei.nn.masking import masked_max
from fenlei.nn.network import Pooler


class MaxPooler(Pooler):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, dim)."""
        return masked_max(states, mask)
