"""Attention: among tokens, of the classifier to tokens, and of a text to its channels."""

import torch
from torch import Tensor, nn

from fenlei.nn.masking import masked_mean, masked_softmax, padding_bias, strided_max, token_counts
from fenlei.nn.network import Encoder
from fenlei.zoo.parts import MultiHead, SelfAttention, SqueezeExcitation, Transformer


class MultiHeadAttention(nn.Module):
    """Scaled dot products per head; the heads concatenated and projected."""

    def __init__(self, part: MultiHead, dim: int) -> None:
        super().__init__()
        self.heads, self.head_dim = part.heads, part.dim // part.heads
        self.inputs = nn.Linear(dim, 3 * part.dim)
        self.output = nn.Linear(part.dim, dim)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → the same shape."""
        shape = (mask.shape[0], mask.shape[1], 3, self.heads, self.head_dim)
        queries, keys, values = (
            self.inputs(states).float().reshape(shape).permute(2, 0, 3, 1, 4).unbind()
        )
        bias = padding_bias(mask, queries)[:, None, None, :]
        # In bfloat16, this kernel's gradient is seven times slower on a CPU.
        with torch.autocast(mask.device.type, enabled=False):
            mixed = nn.functional.scaled_dot_product_attention(queries, keys, values, bias)
        return self.output(mixed.transpose(1, 2).flatten(2))


class SelfAttentionEncoder(Encoder):
    """A strided maximum, then multi-head attention with a residual."""

    def __init__(self, part: SelfAttention, dim: int) -> None:
        super().__init__()
        self.dim, self.stride = dim, part.stride
        self.attention = MultiHeadAttention(part, dim)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, dim) → (batch, tokens / stride, dim)."""
        if self.stride > 1:
            states, mask = strided_max(states, mask, self.stride, self.stride)
        return states + self.attention(states, mask), mask


class TokenAttention(nn.Module):
    """a = softmax over real tokens of w · tanh(W h + b)."""

    def __init__(self, dim: int, scoring_dim: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(dim, scoring_dim)
        self.context = nn.Linear(scoring_dim, 1, bias=False)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, dim) → weights (batch, tokens, 1)."""
        return masked_softmax(self.context(self.hidden(states).tanh()), mask)


class WeightingEncoder(Encoder):
    """Each state times its attention weight, rescaled so that even attention changes nothing."""

    def __init__(self, dim: int, scoring_dim: int) -> None:
        super().__init__()
        self.dim = dim
        self.attention = TokenAttention(dim, scoring_dim)

    def forward(self, states: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, dim) → the same shape."""
        weights = self.attention(states, mask)
        return states * (weights * token_counts(mask, weights).unsqueeze(-1)), mask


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
