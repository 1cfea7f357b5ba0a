"""The one training loop, for every network and device."""

import math
import time
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator

from fenlei.arrays import Floats, Ints, Targets
from fenlei.errors import TrainingError
from fenlei.evaluation.metrics import score
from fenlei.nn.network import Network
from fenlei.progress import Advance, Progress, with_estimate
from fenlei.task import Task
from fenlei.text.sequences import Sequences
from fenlei.training.neural.checkpoint import Checkpoint
from fenlei.training.neural.hardware import explain_memory, random_states, set_random_states
from fenlei.training.neural.optimization import Loss, Weights, build_optimizers
from fenlei.training.neural.runner import Runner
from fenlei.training.neural.schedule import (
    Epoch,
    Pace,
    Schedule,
    best_epoch,
    has_stalled,
    shuffled_batches,
)

_AVERAGES_PER_EPOCH = 20


@dataclass(frozen=True)
class Examples:
    sequences: Sequences
    targets: Targets
    soft_targets: Floats | None = None  # (texts, labels): probabilities to learn instead
    emphasis: Floats | None = None  # (texts,): how much each counts


@dataclass
class _Position:
    """How far the run is. The loss, windows and seconds are those of the epoch under way."""

    step: int = 0
    loss: float = 0.0
    windows: int = 0
    seconds: float = 0.0
    history: list[Epoch] = field(default_factory=list)


class Trainer:
    """Trains a network, and scores a running average of its weights on dev after each epoch."""

    def __init__(
        self,
        task: Task,
        runner: Runner,
        loss: Loss,
        schedule: Schedule,
        data: tuple[Examples, Examples],
        seed: int,
        checkpoint: Checkpoint | None,
    ) -> None:
        self._runner, self._loss, self._schedule, self._seed = runner, loss, schedule, seed
        self._task, (self._train, self._dev) = task, data
        self._settings, self._checkpoint = schedule.settings, checkpoint
        counts, soft_targets = self._train.sequences.counts, self._train.soft_targets
        targets = self._train.targets.repeat(counts, axis=0)
        self._targets = torch.from_numpy(
            targets if soft_targets is None else soft_targets.repeat(counts, 0)
        )
        self._emphasis = torch.from_numpy(task.row_weights(targets))
        if self._train.emphasis is not None:
            self._emphasis *= torch.from_numpy(self._train.emphasis.repeat(counts))
        self._weights = Weights(runner.network, self._settings.averaging)
        # Accelerate's own device and precision are fixed for the process at first use; ours
        # belong to the run.
        self._accelerator = Accelerator(device_placement=False)
        optimizers = build_optimizers(runner.network, self._settings)
        self._optimizers = [self._accelerator.prepare(optimizer) for optimizer in optimizers]
        self._at = _Position()
        self._pace = Pace(schedule.steps, None)
        self._chooser = "macro_f1" if self._settings.select == "macro_f1" else task.headline

    def fit(self, progress: Progress, deadline: float | None) -> tuple[Network, list[Epoch]]:
        """The network of the best epoch, on the CPU, and every epoch's figures."""
        at, schedule = self._at, self._schedule
        self._pace = Pace(schedule.steps, deadline, reached=at.step)
        steps = schedule.steps - at.step
        with progress.task("Training", steps) as advance, explain_memory(schedule):
            advance = with_estimate(advance, steps, progress)
            while not (self._pace.is_over or has_stalled(at.history, self._settings.patience)):
                self._finish_epoch(advance)
                epoch = self._score_epoch()
                self._save()
                progress.note(
                    f"Epoch {epoch['epoch']} of at most {schedule.epochs}: loss "
                    f"{epoch['train_loss']:.3f}, dev {self._chooser} {epoch['dev_score']:.2%}"
                )
        if self._pace.is_over and at.step < schedule.steps:
            progress.note(f"The time allowed {at.step / schedule.epoch_steps:.2f} epochs")
        progress.note(f"Keeping the weights of epoch {self.kept_epoch['epoch']}")
        self._weights.load(self._weights.best)
        return self._runner.network.cpu().eval(), at.history

    @property
    def kept_epoch(self) -> Epoch:
        history = self._at.history
        return history[-1] if self._settings.select == "last" else best_epoch(history)

    def restore(self, state: dict[str, Any]) -> None:
        """Go on from a checkpoint's state."""
        self._at = _Position(**state["position"])
        weights, device = self._weights, self._runner.device
        weights.load(state["current"])
        weights.average = [mean.to(device) for mean in state["average"]]
        weights.best, weights.updates = state["best"], state["updates"]
        for optimizer, saved in zip(self._optimizers, state["optimizers"], strict=True):
            moments = {int(index): values for index, values in saved["state"].items()}
            optimizer.load_state_dict(saved | {"state": moments})
        if self._at.step < self._schedule.steps:
            met = [
                part for batch in self._batches(0)[: self._at.step] for part in self._parts(batch)
            ]
            self._runner.refill(self._train.sequences, met)
            if self._at.history:
                dev = self._dev.sequences
                self._runner.refill(dev, self._runner.scoring_batches(dev))
        set_random_states(state["random"], device)

    def _save(self) -> None:
        if self._checkpoint is None:
            return
        weights = self._weights
        state = {
            "position": asdict(self._at),
            "current": weights.current,
            "average": weights.average,
            "best": weights.best,
            "updates": weights.updates,
            "optimizers": [optimizer.state_dict() for optimizer in self._optimizers],
            "random": random_states(self._runner.device),
        }
        self._checkpoint.save(state)

    def _batches(self, epoch: int) -> list[Ints]:
        rng = np.random.default_rng([self._seed, epoch])
        return shuffled_batches(self._train.sequences.lengths, self._schedule.batch_size, rng)

    def _parts(self, batch: Ints) -> list[Ints]:
        return np.array_split(batch, math.ceil(len(batch) / self._schedule.micro_batch))

    def _finish_epoch(self, advance: Advance) -> None:
        at = self._at
        self._runner.network.train()
        batches = self._batches(len(at.history))
        between_averages = math.ceil(len(batches) / _AVERAGES_PER_EPOCH)
        for index in range(at.step % len(batches), len(batches)):
            started = time.perf_counter()
            at.loss += self._step(batches[index])
            at.step += 1
            at.windows += len(batches[index])
            advance(self._pace.move_to(at.step))
            left = 0 if self._pace.is_over else len(batches) - 1 - index
            if left % between_averages == 0:
                self._weights.update_average()
            at.seconds += time.perf_counter() - started
            if not left:
                break
            if self._checkpoint and self._checkpoint.is_due:
                self._save()

    def _step(self, batch: Ints) -> float:
        """One update, accumulated over the batch's parts. Returns the sum of the rows' losses."""
        total = 0.0
        for windows in self._parts(batch):
            logits = self._runner.logits(self._train.sequences, windows)
            losses = self._loss(logits, self._targets[windows].to(logits.device))
            loss = (losses * self._emphasis[windows].to(logits.device)).mean()
            total += self._check_finite(loss.item()) * len(windows)
            self._accelerator.backward(loss * (len(windows) / len(batch)))
        dense = [w for w in self._weights.current if w.grad is not None and not w.grad.is_sparse]
        self._accelerator.clip_grad_norm_(dense, 1.0)
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["peak"] * self._schedule.rate_factor(self._pace.reached)
            optimizer.step()
            optimizer.zero_grad()
        return total

    def _score_epoch(self) -> Epoch:
        at, targets = self._at, self._dev.targets
        with self._weights.averaged():
            logits = self._runner.score(self._dev.sequences)
        dev_loss = self._loss(torch.from_numpy(logits), torch.from_numpy(targets)).mean().item()
        self._check_finite(dev_loss)
        scores = vars(score(self._task.best_outcomes(logits, targets)))
        epoch = {
            "epoch": len(at.history) + 1,
            "train_loss": at.loss / at.windows,
            "dev_loss": dev_loss,
            **{f"dev_{name}": scores[name] for name in ("accuracy", "macro_f1", "micro_f1")},
            "dev_score": scores[self._chooser],
            "seconds": at.seconds,
        }
        at.history.append(epoch)
        at.loss = at.seconds = at.windows = 0
        if epoch is self.kept_epoch:
            self._weights.keep_as_best()
        return epoch

    def _check_finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise TrainingError(
                f"The loss stopped being finite in epoch {len(self._at.history) + 1}, so no model "
                f"was saved. Lower learning_rate (now {self._settings.learning_rate:g}) and "
                f"embedder_rate (now {self._settings.embedder_rate}) in `settings=`, or try "
                "`settings={'precision': 'float32'}`."
            )
        return loss
