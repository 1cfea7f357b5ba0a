"""GRU and LSTM layers that read real tokens only, in either direction."""

import torch
from torch import Tensor, nn

from fenlei.nn.masking import token_counts
from fenlei.nn.network import Encoder
from fenlei.zoo.parts import Recurrent


class RecurrentEncoder(Encoder):
    """Forward states, then backward states, then the input if it is kept.

    The backward pass is a one-way layer over each row reversed within its length. That keeps
    padding out without packed sequences, which are slow on a CPU and export badly.
    """

    def __init__(self, part: Recurrent, dim: int) -> None:
        super().__init__()
        self.keep_input = part.keep_input
        cell = nn.GRU if part.cell == "gru" else nn.LSTM
        width = part.units * (2 if part.bidirectional else 1)
        self.dim = width + (dim if part.keep_input else 0)
        inputs = [dim, *[width] * (part.layers - 1)]
        self.forwards = nn.ModuleList(cell(n, part.units, batch_first=True) for n in inputs)
        self.backwards = nn.ModuleList(
            cell(n, part.units, batch_first=True) for n in inputs if part.bidirectional
        )

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, dim) → (batch, tokens, directions × units [+ dim])."""
        outputs = states
        for index, layer in enumerate(self.forwards):
            directions = [layer(outputs)[0]]
            if self.backwards:
                directions.append(_reverse(self.backwards[index](_reverse(outputs, mask))[0], mask))
            outputs = torch.cat(directions, dim=-1)
        return (torch.cat([outputs, states], dim=-1) if self.keep_input else outputs), mask


def _reverse(states: Tensor, mask: Tensor) -> Tensor:
    """Each row's real tokens in reverse order, with its padding still at the end."""
    steps = torch.ones_like(mask, dtype=torch.long)
    places = steps.cumsum(dim=1) - 1
    sources = torch.where(mask, token_counts(mask, places) - 1 - places, places)
    # Whole rows are copied, which is several times quicker than `gather` number by number.
    sources = sources + (steps.cumsum(dim=0) - 1) * mask.shape[1]
    return nn.functional.embedding(sources, states.reshape(-1, states.shape[2]))
