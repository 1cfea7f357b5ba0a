"""A classifier is embedder → encoders → pooler → head. Each part reports its width as `dim`."""

from collections.abc import Sequence

from torch import Tensor, nn


class Embedder(nn.Module):
    """token_ids (batch, tokens, slots), mask (batch, tokens) → (batch, tokens, dim)."""

    dim: int


class Encoder(nn.Module):
    """states (batch, tokens, dim), mask → states, mask. It may shorten both.

    States at padded positions are arbitrary, on the way in and on the way out.
    """

    dim: int


class Pooler(nn.Module):
    """states (batch, tokens, dim), mask → the representation (batch, dim)."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.dim = dim


class Head(nn.Module):
    """The representation (batch, dim) → logits (batch, labels)."""


class Network(nn.Module):
    def __init__(
        self, embedder: Embedder, encoders: Sequence[Encoder], pooler: Pooler, head: Head
    ) -> None:
        super().__init__()
        self.embedder = embedder
        self.encoders = nn.ModuleList(encoders)
        self.pooler = pooler
        self.head = head

    def forward(self, token_ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, slots), (batch, tokens) → logits (batch, labels), (batch, dim)."""
        return self.classify(self.embedder(token_ids, mask), mask)

    def classify(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """`forward`, from the embedder's states (batch, tokens, dim) on."""
        for encoder in self.encoders:
            states, mask = encoder(states, mask)
        representation = self.pooler(states, mask)
        return self.head(representation), representation
