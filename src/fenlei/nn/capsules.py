"""Poolers whose result is one capsule per class, end to end."""

import torch
from torch import Tensor, nn

from fenlei.nn.encoders.convolution import ConvolutionEncoder, SameConvolution
from fenlei.nn.encoders.recurrent import RecurrentEncoder
from fenlei.nn.masking import masked_softmax, token_counts, zero_padding
from fenlei.nn.network import Pooler
from fenlei.nn.routing import Routing, squash
from fenlei.zoo.parts import CapsuleBranches, Capsules, Convolution, FusedCapsules, Recurrent


class PrimaryCapsules(nn.Module):
    def __init__(self, dim: int, types: int, size: int) -> None:
        super().__init__()
        self.shape = (types, size)
        self.project = nn.Linear(dim, types * size, bias=False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, tokens, types, size), zero where padded."""
        projected = self.project(zero_padding(states, mask)).float()
        return squash(projected.reshape(mask.shape[0], mask.shape[1], *self.shape))


def _to_classes(routing: Routing, capsules: Tensor, mask: Tensor) -> Tensor:
    """(batch, tokens, types, size), zero where padded → (batch, labels × class size).

    Votes are scaled by the text's length, or a long text would saturate every class capsule.
    """
    scale = token_counts(mask, capsules).rsqrt()[:, :, None, None]
    return routing((capsules * scale).transpose(1, 2)).flatten(1)


class CapsulePooler(Pooler):
    """Primary capsules at each position, routed to the classes."""

    def __init__(self, part: Capsules, dim: int, label_count: int) -> None:
        super().__init__(label_count * part.class_size)
        self.primary = PrimaryCapsules(dim, part.types, part.size)
        self.routing = Routing(part, part.types, label_count, part.class_size, spread=0.3)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        return _to_classes(self.routing, self.primary(states, mask), mask)


class FusedCapsulePooler(Pooler):
    """BC-CapsNet: each filter is an attention over a BiGRU's states, and yields one capsule."""

    def __init__(self, part: FusedCapsules, dim: int, label_count: int) -> None:
        super().__init__(label_count * part.class_size)
        self.recurrent = RecurrentEncoder(Recurrent(cell="gru", units=part.units), dim)
        share, spare = divmod(part.filters, len(part.widths))
        # No bias: the softmax over positions would cancel it.
        self.filters = nn.ModuleList(
            SameConvolution(dim, share + (index < spare), width, bias=False)
            for index, width in enumerate(part.widths)
        )
        self.project = nn.Linear(self.recurrent.dim, part.size)
        self.routing = Routing(part, part.filters, label_count, part.class_size, 3 / part.filters)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        states = zero_padding(states, mask)
        weights = masked_softmax(torch.cat([bank(states) for bank in self.filters], dim=-1), mask)
        summaries = weights.transpose(1, 2) @ self.recurrent(states, mask)[0]
        capsules = squash(self.project(summaries).float().tanh())
        return self.routing(capsules.unsqueeze(2)).flatten(1)


class BranchedCapsulePooler(Pooler):
    """Zhao et al.'s branches, with their class capsules averaged."""

    def __init__(self, part: CapsuleBranches, dim: int, label_count: int) -> None:
        super().__init__(label_count * part.class_size)
        self.branches = nn.ModuleList(
            _Branch(part, width, dim, label_count) for width in part.widths
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        return torch.stack([branch(states, mask) for branch in self.branches]).mean(dim=0)


class _Branch(nn.Module):
    """Convolution → primary capsules → convolutional capsules → class capsules."""

    def __init__(self, part: CapsuleBranches, width: int, dim: int, label_count: int) -> None:
        super().__init__()
        self.part = part
        self.convolution = ConvolutionEncoder(
            Convolution(widths=(width,), filters=part.filters), dim
        )
        self.primary = PrimaryCapsules(part.filters, part.types, part.size)
        self.local = Routing(part, part.window * part.types, part.conv_types, part.size, spread=1.0)
        self.routing = Routing(part, part.conv_types, label_count, part.class_size, spread=0.3)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        part, window = self.part, self.part.window
        primary = self.primary(*self.convolution(states, mask))
        padded = nn.functional.pad(primary.flatten(2), (0, 0, (window - 1) // 2, window // 2))
        voters = torch.cat([padded[:, i : i - window + 1 or None] for i in range(window)], dim=2)
        local = self.local(voters.reshape(-1, window * part.types, 1, part.size))
        local = local.reshape(mask.shape[0], mask.shape[1], part.conv_types * part.size)
        shape = (mask.shape[0], mask.shape[1], part.conv_types, part.size)
        return _to_classes(self.routing, zero_padding(local, mask).reshape(shape), mask)
