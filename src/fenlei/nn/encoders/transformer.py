"""A small Transformer encoder, trained from scratch."""

import torch
from torch import Tensor, nn

from fenlei.nn.encoders.attention import MultiHeadAttention
from fenlei.nn.network import Encoder
from fenlei.zoo.parts import Transformer

# Embeddings start at a spread of 0.1; full-sized sinusoids would drown them.
_POSITION_SCALE = 0.1


class TransformerEncoder(Encoder):
    """Sinusoidal positions, so that any length works, and a norm before each step."""

    def __init__(self, part: Transformer, dim: int) -> None:
        super().__init__()
        self.dim = part.dim
        self.project = nn.Identity() if dim == part.dim else nn.Linear(dim, part.dim)
        self.layers = nn.ModuleList(_Layer(part) for _ in range(part.layers))
        self.norm = nn.LayerNorm(part.dim)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, dim) → (batch, tokens, the part's dim)."""
        places = torch.arange(mask.shape[1], device=mask.device).unsqueeze(-1).float()
        channels = torch.arange(self.dim, device=mask.device).float()
        odd = channels % 2
        angles = places * 10_000 ** ((odd - channels) / self.dim) + odd * (torch.pi / 2)
        states = self.project(states) + _POSITION_SCALE * angles.sin()
        for layer in self.layers:
            states = layer(states, mask)
        return self.norm(states), mask


class _Layer(nn.Module):
    def __init__(self, part: Transformer) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(part.dim)
        self.attention = MultiHeadAttention(part, part.dim)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(part.dim),
            nn.Linear(part.dim, part.hidden),
            nn.ReLU(),
            nn.Linear(part.hidden, part.dim),
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → the same shape."""
        states = states + self.attention(self.norm(states), mask)
        return states + self.feed_forward(states)
