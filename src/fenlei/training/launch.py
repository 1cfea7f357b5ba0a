"""Running under `torchrun` or `accelerate launch`, which start one program in several processes.

The first process does all that one alone would, so it is the only one to read or write a file.
The others wait, help with each network that it trains, and are given its result at the end.
"""

import hashlib
import inspect
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from fenlei.errors import SettingsError
from fenlei.extras import require_extra

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")

# The fields of a `Place`, as torchrun names them, and as Accelerate's two kinds of MPI do.
_VARIABLES = (
    ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE"),
    tuple(f"OMPI_COMM_WORLD_{name}" for name in ("RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE")),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"),
)
_OF_THE_FIRST_ONLY = ("out", "progress", "threads", "device")


@dataclass(frozen=True)
class Place:
    """A process's number among so many: in the whole launch, and on its own machine."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @classmethod
    def launched(cls) -> "Place":
        for names in _VARIABLES:
            if all(os.environ.get(name) for name in ("MASTER_ADDR", *names[:3])):
                return cls(*(int(os.environ.get(name, 1)) for name in names))
        return cls()


class Team:
    """The processes that train a network. This one is alone; `neural.group` has several."""

    place = Place()

    def gather(self, value: Value) -> list[Value]:
        """Every process's value, in the order of their ranks."""
        return [value]

    def first(self, value: Value) -> Value:
        return self.gather(value)[0]

    def add_up(self, loss: float, gradients: list[Any]) -> float:
        """The sum of the processes' losses. Each gradient becomes their sum, in place."""
        return loss

    @contextmanager
    def helping(self, work: Callable[[], object]) -> Iterator[None]:
        """The other processes do `work` while the first runs the block."""
        yield


_ALONE = _team = Team()
_has_helped = False


def team() -> Team:
    return _team


def has_helped() -> bool:
    """Whether this process has only helped another, whose part it is to tell the result."""
    return _has_helped


def led_by_first(workflow: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Under a launcher, every process calls `workflow`, and only the first runs it."""

    @wraps(workflow)
    def led(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Value:
        global _team, _has_helped
        place, call = Place.launched(), partial(workflow, *arguments, **keywords)
        if place.size == 1 or _team is not _ALONE:
            return call()
        require_extra("train", "Training in several processes")
        from fenlei.training.neural.group import joined

        _team = group = joined(place)
        _has_helped = place.rank > 0
        try:
            if len(set(group.gather(_request(call)))) > 1:
                raise SettingsError(
                    f"The {place.size} processes were given different data or options, but they "
                    "train one model together. Give each the same. For a model in each process, "
                    "remove MASTER_ADDR from its environment."
                )
            return group.follow() if place.rank else group.lead(call)
        finally:
            _team = _ALONE

    return led


def check_led() -> None:
    """Refuse work that every process would do alone, each writing over the others' files."""
    if _team is _ALONE and (size := Place.launched().size) > 1:
        raise SettingsError(
            f"This was started in {size} processes, but cannot share its work among them. Run it "
            "without torchrun or accelerate launch."
        )


def _request(call: partial[Any]) -> str:
    """A digest of the call. A path stands for its name, and any other object for its type."""
    given = inspect.signature(call.func).bind(*call.args, **call.keywords).arguments
    written = json.dumps(
        [call.func.__name__, {k: v for k, v in given.items() if k not in _OF_THE_FIRST_ONLY}],
        skipkeys=True,
        default=lambda one: os.fspath(one) if isinstance(one, os.PathLike) else type(one).__name__,
    )
    return hashlib.sha256(written.encode()).hexdigest()
