"""Convolutions along the tokens."""

import torch
from torch import Tensor, nn

from fenlei.nn.masking import zero_padding
from fenlei.nn.network import Encoder
from fenlei.zoo.parts import Convolution


class SameConvolution(nn.Conv1d):
    """Output t reads from token t - (width - 1) // 2 on, with zeros beyond the text."""

    def forward(self, states: Tensor) -> Tensor:
        """(batch, tokens, dim), zero where padded → (batch, tokens, filters)."""
        width = self.kernel_size[0]
        if width % 2 == 0:
            states = nn.functional.pad(states, (0, 0, 0, 1))
        # As a channels-last image, the states need no copy, and torch and ONNX Runtime both take
        # their faster kernels.
        image = states.unsqueeze(1).permute(0, 3, 1, 2)
        padding = (0, (width - 1) // 2)
        image = nn.functional.conv2d(image, self.weight.unsqueeze(2), self.bias, padding=padding)
        return image.permute(0, 2, 3, 1).flatten(1, 2)


class ConvolutionEncoder(Encoder):
    """Parallel convolutions of several widths, concatenated, then ReLU."""

    def __init__(self, part: Convolution, dim: int) -> None:
        super().__init__()
        self.dim = part.filters * len(part.widths)
        self.branches = nn.ModuleList(
            SameConvolution(dim, part.filters, width) for width in part.widths
        )

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, dim) → (batch, tokens, widths × filters)."""
        states = zero_padding(states, mask)
        return torch.cat([branch(states) for branch in self.branches], dim=-1).relu(), mask
