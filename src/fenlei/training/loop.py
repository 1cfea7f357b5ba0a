"""The one training loop, for every network and device."""

import copy
import math
import time
from dataclasses import dataclass

import numpy as np
import torch
from accelerate import Accelerator

from fenlei.arrays import Floats, Ints
from fenlei.errors import TrainingError
from fenlei.nn.network import Network
from fenlei.progress import Advance, Progress
from fenlei.text.sequences import Sequences
from fenlei.training.batching import padding_multiple, shuffled_batches
from fenlei.training.losses import Loss
from fenlei.training.optimizers import build_optimizers
from fenlei.training.schedule import Schedule

_AVERAGES_PER_EPOCH = 20
_SCORING_TOKENS = 4096


@dataclass(frozen=True)
class Examples:
    sequences: Sequences
    targets: Ints  # (texts,) label numbers


class Trainer:
    """Trains a network, and scores a running average of its weights on dev after each epoch."""

    def __init__(
        self, network: Network, loss: Loss, schedule: Schedule, device: torch.device, seed: int
    ) -> None:
        self._loss, self._schedule, self._device, self._seed = loss, schedule, device, seed
        self._settings = schedule.settings
        # Accelerate's own device and precision are fixed for the process at first use; ours
        # belong to the run.
        self._accelerator = Accelerator(device_placement=False)
        self._average = copy.deepcopy(network).to(device).eval()
        optimizers = build_optimizers(network.to(device), schedule.settings)
        self._network, *self._optimizers = self._accelerator.prepare(network, *optimizers)
        self._step = self._averages = 0
        self.history: list[dict[str, float]] = []

    def fit(self, train: Examples, dev: Examples, progress: Progress) -> Network:
        """The network of the best epoch, on the CPU."""
        best = self._average
        with progress.task("Training", self._schedule.steps) as advance:
            while len(self.history) < self._schedule.epochs and not self._has_stalled():
                started = time.perf_counter()
                train_loss = self._run_epoch(train, advance)
                logits = self._score(dev.sequences)
                epoch = {
                    "epoch": len(self.history) + 1,
                    "train_loss": train_loss,
                    "dev_loss": self._loss(*map(torch.from_numpy, (logits, dev.targets))).item(),
                    "dev_accuracy": float(np.mean(logits.argmax(axis=1) == dev.targets)),
                    "seconds": time.perf_counter() - started,
                }
                self._check_finite(epoch["dev_loss"])
                self.history.append(epoch)
                if epoch is self.best_epoch:
                    best = copy.deepcopy(self._average)
                progress.note(
                    f"Epoch {epoch['epoch']} of at most {self._schedule.epochs}: "
                    f"loss {train_loss:.3f}, dev accuracy {epoch['dev_accuracy']:.2%}"
                )
        self._accelerator.free_memory()
        return best.cpu()

    @property
    def best_epoch(self) -> dict[str, float]:
        return max(self.history, key=lambda epoch: (epoch["dev_accuracy"], -epoch["dev_loss"]))

    def _has_stalled(self) -> bool:
        if not self.history:
            return False
        lowest = min(self.history, key=lambda epoch: epoch["dev_loss"])
        last_gain = max(self.best_epoch["epoch"], lowest["epoch"])
        return len(self.history) - last_gain >= self._settings.patience

    def _run_epoch(self, train: Examples, advance: Advance) -> float:
        self._network.train()
        sequences = train.sequences
        targets = torch.from_numpy(train.targets.repeat(sequences.counts))
        rng = np.random.default_rng([self._seed, len(self.history)])
        batches = shuffled_batches(sequences.lengths, self._schedule.batch_size, rng)
        between_averages = math.ceil(len(batches) / _AVERAGES_PER_EPOCH)
        total = 0.0
        for index, windows in enumerate(batches):
            logits = self._forward(self._network, sequences, windows)
            loss = self._loss(logits, targets[windows].to(self._device))
            total += self._check_finite(loss.item()) * len(windows)
            self._accelerator.backward(loss)
            self._update()
            if (len(batches) - 1 - index) % between_averages == 0:
                self._update_average()
            advance(1)
        return total / len(sequences)

    def _update(self) -> None:
        gradients = [(weight, weight.grad) for weight in self._network.parameters()]
        dense = [weight for weight, grad in gradients if grad is not None and not grad.is_sparse]
        self._accelerator.clip_grad_norm_(dense, 1.0)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * self._schedule.rate_factor(self._step)
            optimizer.step()
            optimizer.zero_grad()
        self._step += 1

    @torch.no_grad()
    def _update_average(self) -> None:
        # The decay starts low, so that the untrained weights are soon forgotten.
        decay = min(self._settings.averaging, self._averages / (self._averages + 10))
        self._averages += 1
        for mean, weight in zip(
            self._average.parameters(), self._network.parameters(), strict=True
        ):
            mean.lerp_(weight, 1 - decay)

    @torch.no_grad()
    def _score(self, sequences: Sequences) -> Floats:
        batches = list(sequences.by_length(_SCORING_TOKENS))
        logits = torch.cat([self._forward(self._average, sequences, batch) for batch in batches])
        return sequences.combine(logits.cpu().numpy()[np.argsort(np.concatenate(batches))])

    def _forward(self, network: Network, sequences: Sequences, windows: Ints) -> torch.Tensor:
        multiple = padding_multiple(int(sequences.lengths[windows].max()))
        inputs = (torch.from_numpy(x).to(self._device) for x in sequences.pad(windows, multiple))
        reduced = self._settings.precision == "bfloat16"
        with torch.autocast(self._device.type, torch.bfloat16, enabled=reduced):
            return network(*inputs)[0].float()

    def _check_finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise TrainingError(
                f"The loss stopped being finite in epoch {len(self.history) + 1}, so no model was "
                f"saved. Lower learning_rate (now {self._settings.learning_rate:g}) with --set, "
                "or try --set precision=float32."
            )
        return loss
