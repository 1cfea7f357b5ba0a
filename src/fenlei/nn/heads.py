"""Heads turn a text's representation into logits."""

from torch import Tensor, nn

from fenlei.nn.network import Head
from fenlei.nn.routing import length
from fenlei.zoo.parts import LinearHead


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
