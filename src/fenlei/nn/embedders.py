"""Embedders turn token ids into token states."""

import torch
from torch import Tensor, nn

from fenlei.nn.network import Embedder
from fenlei.zoo.parts import Embedding

_SPREAD = 0.1


class TableEmbedder(Embedder):
    """The sum of each token's ids' vectors. Id 0, padding and unknown alike, is the zero vector."""

    def __init__(self, part: Embedding, id_count: int) -> None:
        super().__init__()
        self.part, self.dim = part, part.dim
        self.table = nn.Embedding(id_count, part.dim, padding_idx=0)
        with torch.no_grad():
            self.table.weight.mul_(_SPREAD)

    @torch.no_grad()
    def start_from(self, ids: Tensor, vectors: Tensor) -> None:
        """Put pretrained vectors in these rows, at the scale of the random ones around them.

        Wider vectors lose their last numbers; beyond narrower ones, a row stays random.
        """
        vectors = vectors[:, : self.dim]
        scale = _SPREAD / vectors.square().mean().sqrt().clamp(min=1e-9)
        self.table.weight[ids, : vectors.shape[1]] = vectors * scale

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, slots) → (batch, tokens, dim)."""
        if not self.training:
            return self.table(token_ids).sum(dim=2)
        # Whole ids and whole channels are dropped: a random draw per number costs more on a CPU
        # than the convolution that follows.
        shown = torch.rand(token_ids.shape, device=token_ids.device) >= self.part.token_dropout
        states = self.table(token_ids * shown).sum(dim=2)
        scale = states.new_full((len(states), 1, self.dim), 1 / (1 - self.part.token_dropout))
        states = states * nn.functional.dropout(scale, self.part.channel_dropout)
        # Cast once here, not once in each branch that follows.
        kind = states.device.type
        return (
            states.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else states
        )
