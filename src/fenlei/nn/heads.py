"""Heads turn a text's representation into logits."""

from torch import Tensor, nn

from fenlei.nn.network import Head
from fenlei.zoo.parts import LinearHead


class LinearClassifier(Head):
    def __init__(self, part: LinearHead, dim: int, label_count: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(part.dropout)
        self.linear = nn.Linear(dim, label_count)

    def forward(self, representation: Tensor) -> Tensor:
        """(batch, dim) → (batch, labels)."""
        return self.linear(self.dropout(representation))
