"""Starting a network from another's weights, when their tokens and labels differ."""

from collections.abc import Mapping

import torch
from torch import Tensor

from fenlei.errors import SettingsError
from fenlei.nn.network import Network

# The weights that have a row for each label, and for each token id.
_BY_LABEL = ("head.linear.weight", "head.linear.bias", ".routing.transforms")
_BY_ID = "embedder.table.weight"


@torch.no_grad()
def transfer(
    old: Mapping[str, Tensor], network: Network, labels: Mapping[int, int], ids: Mapping[int, int]
) -> None:
    """`labels` and `ids` map new numbers to old; rows that they leave out stay as initialised."""
    new = network.state_dict()
    for name in new.keys() | old.keys():
        rows = labels if name.endswith(_BY_LABEL) else ids if name == _BY_ID else None
        fixed = slice(0 if rows is None else 1, None)
        if name not in new or name not in old or new[name].shape[fixed] != old[name].shape[fixed]:
            raise SettingsError(
                "The network differs in shape from the one given to --init-from. Leave its sizes "
                "as they were; training settings may change."
            )
        if rows is None:
            new[name].copy_(old[name])
        else:
            new[name][list(rows)] = old[name][list(rows.values())]
