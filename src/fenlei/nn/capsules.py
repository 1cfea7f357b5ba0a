"""Capsules: squash and routing, and the poolers that give one capsule for each label."""

import torch
from torch import Tensor, nn

from fenlei.nn.encoders.convolution import ConvolutionEncoder, SameConvolution
from fenlei.nn.encoders.recurrent import RecurrentEncoder
from fenlei.nn.masking import masked_softmax, token_counts, zero_padding
from fenlei.nn.network import Pooler
from fenlei.zoo import parts


def length(capsules: Tensor) -> Tensor:
    """(..., size) → (..., 1), with a finite gradient at zero."""
    return ((capsules * capsules).sum(dim=-1, keepdim=True) + 1e-12).sqrt()


def squash(capsules: Tensor) -> Tensor:
    """(..., size) → the same directions, with length n mapped to n² / (1 + n²)."""
    norm = length(capsules)
    return capsules * (norm / (1 + norm * norm))


class Routing(nn.Module):
    """From input capsules of several kinds to output capsules. A zero capsule casts no vote.

    Votes are linear in the inputs, so they are never formed: inputs are summed before their
    transform, and outputs are carried back through it to measure agreement. That saves a factor of
    the capsule size in time and memory.
    """

    def __init__(
        self, part: parts.Routed, kinds: int, outputs: int, size: int, spread: float
    ) -> None:
        super().__init__()
        self.is_static = part.routing == "static"
        self.rounds = 1 if self.is_static else part.rounds
        groups = kinds if part.transforms == "full" else 1
        self.transforms = nn.Parameter(spread * torch.randn(outputs, groups, part.size, size))

    def forward(self, capsules: Tensor) -> Tensor:
        """(batch, kinds, positions, size) → (batch, outputs, output size)."""
        # These products are too small to gain from reduced precision.
        with torch.autocast(capsules.device.type, enabled=False):
            return self._route(capsules.float())

    def _route(self, capsules: Tensor) -> Tensor:
        outputs, groups, size, _ = self.transforms.shape
        inputs = capsules.reshape(capsules.shape[0], int(groups), -1, int(size))
        if self.is_static:
            return self._outputs(inputs.sum(dim=2, keepdim=True))
        # As is usual, the couplings count as constants in the gradient.
        with torch.set_grad_enabled(torch.is_grad_enabled() and self.rounds == 1):
            result = self._outputs(inputs.sum(dim=2, keepdim=True) / int(outputs))
        total = result
        for _ in range(self.rounds - 1):
            with torch.no_grad():
                # Agreement is linear in the output too, so b is that with the sum of the outputs.
                back = torch.einsum("bje,jgde->bgjd", total, self.transforms)
                couplings = (back @ inputs.transpose(2, 3)).softmax(dim=2)
            result = self._outputs(couplings @ inputs)
            total = total + result.detach()
        return result

    def _outputs(self, sums: Tensor) -> Tensor:
        """(batch, groups, outputs or 1, size) → (batch, outputs, output size)."""
        sums = sums.expand(-1, -1, int(self.transforms.shape[0]), -1)
        return squash(torch.einsum("bgjd,jgde->bje", sums, self.transforms))


class PrimaryCapsules(nn.Module):
    def __init__(self, dim: int, types: int, size: int) -> None:
        super().__init__()
        self.shape = (types, size)
        self.project = nn.Linear(dim, types * size, bias=False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, tokens, types, size), zero where padded."""
        projected = self.project(zero_padding(states, mask)).float()
        return squash(projected.reshape(mask.shape[0], mask.shape[1], *self.shape))


class ClassRouting(Routing):
    """The last step of every capsule recipe: from capsules at each position to one per label."""

    def forward(self, capsules: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        """(batch, tokens, types, size), zero where padded → (batch, labels × class size).

        Votes are scaled by the text's length, or a long text would saturate every class capsule.
        """
        scale = token_counts(mask, capsules).rsqrt()[:, :, None, None]
        return super().forward((capsules * scale).transpose(1, 2)).flatten(1)


class CapsulePooler(Pooler):
    """Primary capsules at each position, routed to the classes."""

    def __init__(self, part: parts.Capsules, dim: int, label_count: int) -> None:
        super().__init__(label_count * part.class_size)
        self.primary = PrimaryCapsules(dim, part.types, part.size)
        self.routing = ClassRouting(part, part.types, label_count, part.class_size, spread=0.3)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        return self.routing(self.primary(states, mask), mask)


class FusedCapsulePooler(Pooler):
    """BC-CapsNet: each filter is an attention over a BiGRU's states, and yields one capsule."""

    def __init__(self, part: parts.FusedCapsules, dim: int, label_count: int) -> None:
        super().__init__(label_count * part.class_size)
        self.recurrent = RecurrentEncoder(parts.Recurrent(cell="gru", units=part.units), dim)
        share, spare = divmod(part.filters, len(part.widths))
        # No bias: the softmax over positions would cancel it.
        self.filters = nn.ModuleList(
            SameConvolution(dim, share + (index < spare), width, bias=False)
            for index, width in enumerate(part.widths)
        )
        self.project = nn.Linear(self.recurrent.dim, part.size)
        self.routing = ClassRouting(
            part, part.filters, label_count, part.class_size, 3 / part.filters
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        states = zero_padding(states, mask)
        weights = masked_softmax(torch.cat([bank(states) for bank in self.filters], dim=-1), mask)
        summaries = weights.transpose(1, 2) @ self.recurrent(states, mask)[0]
        capsules = squash(self.project(summaries).float().tanh())
        return self.routing(capsules.unsqueeze(1), mask[:, :1])


class BranchedCapsulePooler(Pooler):
    """Zhao et al.'s branches, with their class capsules averaged."""

    def __init__(self, part: parts.CapsuleBranches, dim: int, label_count: int) -> None:
        super().__init__(label_count * part.class_size)
        self.branches = nn.ModuleList(
            _Branch(part, width, dim, label_count) for width in part.widths
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        return torch.stack([branch(states, mask) for branch in self.branches]).mean(dim=0)


class _Branch(nn.Module):
    """Convolution → primary capsules → convolutional capsules → class capsules."""

    def __init__(self, part: parts.CapsuleBranches, width: int, dim: int, label_count: int) -> None:
        super().__init__()
        self.part = part
        self.convolution = ConvolutionEncoder(
            parts.Convolution(widths=(width,), filters=part.filters), dim
        )
        self.primary = PrimaryCapsules(part.filters, part.types, part.size)
        self.local = Routing(part, part.window * part.types, part.conv_types, part.size, spread=1.0)
        self.routing = ClassRouting(part, part.conv_types, label_count, part.class_size, spread=0.3)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → (batch, labels × class size)."""
        part, window = self.part, self.part.window
        primary = self.primary(*self.convolution(states, mask))
        padded = nn.functional.pad(primary.flatten(2), (0, 0, (window - 1) // 2, window // 2))
        voters = torch.cat([padded[:, i : i - window + 1 or None] for i in range(window)], dim=2)
        local = self.local(voters.reshape(-1, window * part.types, 1, part.size))
        local = local.reshape(mask.shape[0], mask.shape[1], part.conv_types * part.size)
        shape = (mask.shape[0], mask.shape[1], part.conv_types, part.size)
        return self.routing(zero_padding(local, mask).reshape(shape), mask)
