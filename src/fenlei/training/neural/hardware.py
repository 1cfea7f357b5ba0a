"""Choosing the device and the arithmetic, and keeping a run's torch state to itself."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from fenlei.errors import SettingsError, TrainingError
from fenlei.training.neural.schedule import Schedule


def choose_device(name: str) -> torch.device:
    available = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        return torch.device(next(kind for kind, there in available.items() if there))
    if not available[name]:
        raise SettingsError(f"torch finds no {name} device on this machine. Use `device='cpu'`.")
    return torch.device(name)


def choose_precision(device: torch.device) -> str:
    """bfloat16 where it has instructions of its own; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


@contextmanager
def isolated_run(seed: int, threads: int | None, device: torch.device) -> Iterator[None]:
    """Seed torch and set its threads, then give the caller back its own."""
    previous = torch.get_num_threads()
    cudnn = torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True)
    with torch.random.fork_rng([device] if device.type == "cuda" else []), cudnn:
        torch.manual_seed(seed)
        torch.set_num_threads(threads or previous)
        try:
            yield
        finally:
            torch.set_num_threads(previous)


def measure_flops(device: torch.device, threads: int | None, *, reduced: bool) -> float:
    """Operations per second in a product like those of an encoder; `reduced` as in training."""
    is_reduced = reduced and choose_precision(device) == "bfloat16"
    with isolated_run(0, threads, device):
        states = torch.rand(512, 768, dtype=torch.bfloat16 if is_reduced else None, device=device)
        weights, seconds = states.new_ones(768, 3072), []
        for _ in range(5):
            started = time.perf_counter()
            (states @ weights)[0, 0].item()
            seconds.append(time.perf_counter() - started)
    return 2 * len(states) * weights.numel() / sorted(seconds)[1]


def random_states(device: torch.device) -> dict[str, torch.Tensor]:
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state()
    return states


def set_random_states(states: dict[str, torch.Tensor], device: torch.device) -> None:
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu" and device.type in states:
        torch.get_device_module(device).set_rng_state(states[device.type])


@contextmanager
def explain_memory(schedule: Schedule) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only CUDA has an exception class for it.
        if not (
            isinstance(error, MemoryError) or re.search("out of memory|allocate memory", str(error))
        ):
            raise
        raise TrainingError(
            f"The device ran out of memory. Lower micro_batch (now {schedule.micro_batch}) with "
            "`settings=` and add `resume=True`: any checkpoint is kept, and the batch stays the "
            "same size. A lower max_length saves memory too, but starts afresh."
        ) from error
