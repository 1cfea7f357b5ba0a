"""The output of an encoder's frozen layers, kept so that later epochs skip them."""

import numpy as np
import torch
from torch import Tensor

from fenlei.arrays import Ints
from fenlei.nn.pretrained import PretrainedEmbedder
from fenlei.text.sequences import Sequences


class FrozenCache:
    """Keeps windows in main memory as they come, up to `most_bytes`; the rest run each time."""

    def __init__(self, embedder: PretrainedEmbedder, most_bytes: int) -> None:
        self._embedder = embedder
        self._room = most_bytes
        self._kept: dict[tuple[int, int], Tensor] = {}

    @property
    def is_full(self) -> bool:
        return self._room <= 0

    def lower(self, sequences: Sequences, windows: Ints, token_ids: Tensor, mask: Tensor) -> Tensor:
        """`embedder.lower` of this batch, which is `sequences.pad(windows)`."""
        keys = [(id(sequences), window) for window in windows.tolist()]
        rows = {row: self._kept[key] for row, key in enumerate(keys) if key in self._kept}
        if missing := [row for row in range(len(keys)) if row not in rows]:
            computed = self._embedder.lower(token_ids[missing], mask[missing]).float().cpu()
            for row, states in zip(missing, computed, strict=True):
                rows[row] = states[: np.maximum(1, sequences.lengths[windows[row]])].clone()
                self._room -= rows[row].nbytes
                if self._room >= 0:
                    self._kept[keys[row]] = rows[row]
        batch = torch.zeros(*mask.shape, self._embedder.dim)
        for row, states in rows.items():
            batch[row, : len(states)] = states
        return batch.to(mask.device)
