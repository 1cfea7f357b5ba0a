"""Poolers turn token states into one vector per text, and heads turn that into logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fenlei.nn.capsules import length
from fenlei.nn.encoders.attention import TokenAttention
from fenlei.nn.masking import masked_max, masked_mean, token_counts
from fenlei.nn.network import Head, Pooler
from fenlei.zoo.parts import LinearHead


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


class BlankPooler(Pooler):
    """The states at these places, each through a layer like that of a masked language model."""

    def __init__(self, dim: int, places: list[int]) -> None:
        super().__init__(dim * len(places))
        self.places = places
        self.dense, self.norm = nn.Linear(dim, dim), nn.LayerNorm(dim, eps=1e-12)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, places × dim)."""
        padded = functional.pad(states * mask[..., None], (0, 0, 0, max(self.places)))
        return self.norm(functional.gelu(self.dense(padded[:, self.places]))).flatten(1)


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


class LinearClassifier(Head):
    def __init__(self, part: LinearHead, dim: int, label_count: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(part.dropout)
        self.linear = nn.Linear(dim, label_count)

    def forward(self, representation: Tensor) -> Tensor:
        """(batch, dim) → (batch, labels)."""
        return self.linear(self.dropout(representation))


class CapsuleLengths(Head):
    def __init__(self, label_count: int) -> None:
        super().__init__()
        self.label_count = label_count

    def forward(self, representation: Tensor) -> Tensor:
        """Class capsules end to end (batch, labels × size) → their lengths (batch, labels)."""
        return length(representation.reshape(representation.shape[0], self.label_count, -1))[..., 0]
