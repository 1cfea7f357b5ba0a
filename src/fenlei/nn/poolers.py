"""Poolers turn token states into one vector per text."""

import torch
from torch import Tensor

from fenlei.nn.encoders.attention import TokenAttention
from fenlei.nn.masking import masked_max, masked_mean, token_counts
from fenlei.nn.network import Pooler


class MaxPooler(Pooler):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, dim)."""
        return masked_max(states, mask)


class MeanPooler(Pooler):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, dim)."""
        return masked_mean(states, mask)


class FirstTokenPooler(Pooler):
    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, dim)."""
        return states[:, 0]


class AttentionPooler(Pooler):
    def __init__(self, dim: int, scoring_dim: int) -> None:
        super().__init__(dim)
        self.attention = TokenAttention(dim, scoring_dim)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, dim)."""
        return (self.attention(states, mask) * states).sum(dim=1)


class FinalStatePooler(Pooler):
    """The first `forward_dim` numbers at the last token, and the rest at the first."""

    def __init__(self, dim: int, forward_dim: int) -> None:
        super().__init__(dim)
        self.forward_dim = forward_dim

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, dim)."""
        last = (token_counts(mask, mask.long()) - 1).unsqueeze(-1).expand(-1, 1, self.dim)
        ends = states.gather(1, last)[:, 0, : self.forward_dim]
        if self.forward_dim == self.dim:
            return ends
        return torch.cat([ends, states[:, 0, self.forward_dim :]], dim=-1)
