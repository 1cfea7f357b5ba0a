"""All that a process needs to train a network, in a form that can be sent to another."""

from dataclasses import dataclass
from typing import Any

import torch

from fenlei.arrays import Floats, Targets
from fenlei.nn.network import Network
from fenlei.task import Task
from fenlei.text.sequences import Sequences
from fenlei.training.neural.optimization import Loss
from fenlei.training.neural.schedule import Schedule


@dataclass(frozen=True)
class Examples:
    sequences: Sequences
    targets: Targets
    soft_targets: Floats | None = None  # (texts, labels): probabilities to learn instead
    emphasis: Floats | None = None  # (texts,): how much each counts

    def by_window(self, task: Task) -> tuple[torch.Tensor, torch.Tensor]:
        """What each window is to learn, and how much it counts."""
        counts = self.sequences.counts
        targets = self.targets.repeat(counts, axis=0)
        emphasis = torch.from_numpy(task.row_weights(targets))
        if self.emphasis is not None:
            emphasis *= torch.from_numpy(self.emphasis.repeat(counts))
        if self.soft_targets is not None:
            targets = self.soft_targets.repeat(counts, axis=0)
        return torch.from_numpy(targets), emphasis


@dataclass(frozen=True)
class Course:
    task: Task
    network: Network
    loss: Loss
    schedule: Schedule
    train: Examples
    dev: Examples
    seed: int
    cache_mb: int  # for the output of an encoder's frozen layers
    deadline: float | None  # on the first process's `time.monotonic`
    saved: dict[str, Any] | None  # a checkpoint's state, to go on from
