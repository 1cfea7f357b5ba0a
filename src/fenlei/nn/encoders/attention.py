"""Attention: of tokens to each other, and of the classifier to tokens."""

import torch
from torch import Tensor, nn

from fenlei.nn.masking import masked_softmax, padding_bias, strided_max, token_counts
from fenlei.nn.network import Encoder
from fenlei.zoo.parts import MultiHead, SelfAttention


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
