"""Which optimiser moves which weights, and how fast."""

from typing import Any

from torch import nn, optim

from fenlei.nn.embedders import TableEmbedder
from fenlei.nn.network import Network
from fenlei.zoo.settings import Training

# Above this many numbers, updating only a batch's rows is quicker than updating the table.
_LARGE_TABLE = 2_000_000


def build_optimizers(network: Network, settings: Training) -> list[optim.Optimizer]:
    """Each group's `peak` is the learning rate that the schedule scales."""
    embedder = network.embedder
    embedding = [weight for weight in embedder.parameters() if weight.requires_grad]
    rest = [w for name, w in network.named_parameters() if not name.startswith("embedder.")]
    rate = settings.learning_rate if settings.embedder_rate == "auto" else settings.embedder_rate
    optimizers: list[optim.Optimizer] = []
    if isinstance(embedder, TableEmbedder) and _is_worth_sparse(embedder.table.weight):
        embedder.table.sparse = True
        optimizers.append(optim.SparseAdam([{"params": embedding, "peak": rate}]))
        embedding = []
    groups = [
        *_groups(embedding, rate, settings.weight_decay),
        *_groups(rest, settings.learning_rate, settings.weight_decay),
    ]
    return [*optimizers, optim.AdamW(groups, fused=True)]


def _is_worth_sparse(table: Any) -> bool:
    return table.device.type == "cpu" and table.numel() > _LARGE_TABLE


def _groups(weights: list[nn.Parameter], peak: float, decay: float) -> list[dict[str, Any]]:
    """Matrices decay; biases and norms do not."""
    return [
        {"params": members, "peak": peak, "weight_decay": decay if is_matrix else 0}
        for is_matrix in (True, False)
        if (members := [weight for weight in weights if (weight.ndim > 1) == is_matrix])
    ]
