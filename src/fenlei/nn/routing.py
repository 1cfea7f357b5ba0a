"""Squash and routing, once for every capsule recipe."""

import torch
from torch import Tensor, nn

from fenlei.zoo.parts import Routed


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

    def __init__(self, part: Routed, kinds: int, outputs: int, size: int, spread: float) -> None:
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
