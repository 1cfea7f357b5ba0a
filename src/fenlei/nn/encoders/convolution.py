"""Convolutions along the tokens."""

import torch
from torch import Tensor, nn

from fenlei.nn.masking import as_image, from_image, strided_max, zero_padding
from fenlei.nn.network import Encoder
from fenlei.zoo.parts import Convolution, Pyramid


class SameConvolution(nn.Conv1d):
    """Output t reads from token t - (width - 1) // 2 on, with zeros beyond the text."""

    def forward(self, states: Tensor) -> Tensor:
        """(batch, tokens, dim), zero where padded → (batch, tokens, filters)."""
        width = self.kernel_size[0]
        if width % 2 == 0:
            states = nn.functional.pad(states, (0, 0, 0, 1))
        kernel, padding = self.weight.unsqueeze(2), (0, (width - 1) // 2)
        return from_image(nn.functional.conv2d(as_image(states), kernel, self.bias, 1, padding))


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
        outputs = [branch(states) for branch in self.branches]
        return (torch.cat(outputs, dim=-1) if len(outputs) > 1 else outputs[0]).relu(), mask


class PyramidEncoder(Encoder):
    """DPCNN: a region embedding, then pre-activated residual blocks over an ever shorter text."""

    def __init__(self, part: Pyramid, dim: int) -> None:
        super().__init__()
        self.dim = part.filters
        self.region = SameConvolution(dim, part.filters, part.width)
        self.convolutions = nn.ModuleList(
            SameConvolution(part.filters, part.filters, part.width) for _ in range(2 * part.blocks)
        )

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, dim) → (batch, tokens / 2 ** (blocks - 1), filters)."""
        states = self.region(zero_padding(states, mask))
        for first in range(0, len(self.convolutions), 2):
            if first:
                states, mask = strided_max(states, mask, size=3, stride=2)
            change = states
            for index in (first, first + 1):
                change = self.convolutions[index](zero_padding(change.relu(), mask))
            states = states + change
        return states, mask
