"""A faster form of a trained network, for export.

A convolution over embeddings is linear in each token's vector, so every token's effect at every
offset can be tabled. Prediction then adds rows of tables where it multiplied matrices.
"""

import torch
from torch import Tensor, nn

from fenlei.nn.embedders import TableEmbedder
from fenlei.nn.encoders.convolution import ConvolutionEncoder, SameConvolution
from fenlei.nn.network import Embedder, Network

# The runtime builds the tables on loading; larger ones cost more memory than they save time.
_MOST_TABLE_NUMBERS = 8_000_000


def fold(network: Network, slots: int) -> Network:
    """The same function as `network`, sharing its weights; `network` itself if nothing folds."""
    embedder, first = network.embedder, next(iter(network.encoders), None)
    if slots > 1 or not (isinstance(embedder, TableEmbedder) and type(first) is ConvolutionEncoder):
        return network
    branches = [module for module in first.modules() if isinstance(module, SameConvolution)]
    per_token = sum(branch.out_channels * branch.kernel_size[0] for branch in branches)
    if embedder.table.num_embeddings * per_token > _MOST_TABLE_NUMBERS:
        return network
    folded = _LookupConvolution(embedder.table, branches)
    return Network(folded, list(network.encoders)[1:], network.pooler, network.head).eval()  # type: ignore[arg-type]


class _LookupConvolution(Embedder):
    def __init__(self, table: nn.Embedding, branches: list[SameConvolution]) -> None:
        super().__init__()
        self.table = table
        self.branches = nn.ModuleList(branches)
        self.dim = sum(branch.out_channels for branch in branches)

    def forward(self, token_ids: Tensor, mask: Tensor) -> Tensor:
        """(batch, tokens, 1), zero where padded → (batch, tokens, widths × filters)."""
        token_ids = token_ids.flatten(1)
        return torch.cat([self._branch(branch, token_ids) for branch in self.branches], -1).relu()

    def _branch(self, branch: nn.Module, token_ids: Tensor) -> Tensor:
        assert isinstance(branch, SameConvolution)
        width = branch.kernel_size[0]
        padded = nn.functional.pad(token_ids, ((width - 1) // 2, width // 2))
        rows = []
        for offset in range(width):
            effects = self.table.weight @ branch.weight[:, :, offset].T
            if offset == 0 and branch.bias is not None:
                effects = effects + branch.bias
            shifted = padded[:, offset : offset - width + 1 or None]
            rows.append(nn.functional.embedding(shifted, effects))
        return sum(rows[1:], rows[0])
