"""Squeeze-and-excitation: the whole text decides how much each channel counts."""

from torch import Tensor, nn

from fenlei.nn.masking import masked_mean
from fenlei.nn.network import Encoder
from fenlei.zoo.parts import SqueezeExcitation


class ExcitationEncoder(Encoder):
    def __init__(self, part: SqueezeExcitation, dim: int) -> None:
        super().__init__()
        self.dim = dim
        narrow = max(1, dim // part.reduction)
        self.gates = nn.ModuleList(
            nn.Sequential(
                nn.Linear(dim, narrow, bias=False),
                nn.ReLU(),
                nn.Linear(narrow, dim, bias=False),
                nn.Sigmoid(),
            )
            for _ in range(part.blocks)
        )

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, dim) → the same shape."""
        # A block scales the mean as it scales the states, so the blocks run on the mean alone.
        mean = masked_mean(states, mask)
        scale = mean.new_ones(1, 1)
        for gate in self.gates:
            scale = scale * gate(mean * scale)
        return states * scale.unsqueeze(1), mask
