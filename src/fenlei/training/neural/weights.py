"""Copies of a network's trainable weights: a running average, and the best so far."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Weights:
    """With `decay` 0 there is no average, and the network's own weights stand for it."""

    def __init__(self, network: nn.Module, decay: float) -> None:
        self._decay = decay
        self.current: list[Tensor] = [w for w in network.parameters() if w.requires_grad]
        self.average = _copy(self.current) if decay else []
        self.best: list[Tensor] = []
        self.updates = 0

    @torch.no_grad()
    def update_average(self) -> None:
        # The decay starts low, so that the untrained weights are soon forgotten.
        decay = min(self._decay, self.updates / (self.updates + 10))
        self.updates += 1
        for mean, weight in zip(self.average, self.current, strict=False):
            mean.lerp_(weight, 1 - decay)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """Put the average in the network for a while."""
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def keep_as_best(self) -> None:
        self.best = _copy(self.average or self.current)

    @torch.no_grad()
    def load(self, weights: list[Tensor]) -> None:
        for weight, value in zip(self.current, weights, strict=True):
            weight.copy_(value)

    def _swap(self) -> None:
        for mean, weight in zip(self.average, self.current, strict=False):
            mean.data, weight.data = weight.data, mean.data


def _copy(weights: list[Tensor]) -> list[Tensor]:
    return [weight.detach().clone() for weight in weights]
