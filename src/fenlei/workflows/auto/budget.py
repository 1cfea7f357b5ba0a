"""A time budget, and progress that stops the work when it is spent."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fenlei.progress import Advance, Progress


class OutOfTime(Exception):
    """The work in hand is given up."""


@dataclass(frozen=True)
class Budget:
    started: float  # on `time.monotonic`
    seconds: float

    @property
    def spent(self) -> float:
        return time.monotonic() - self.started

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def moment(self, share: float, less: float = 0.0) -> float:
        """When this share of what is left, less so many seconds, will have passed."""
        return time.monotonic() + share * (self.left - less)


class Bounded(Progress):
    """Passes progress on, and raises `OutOfTime` at the first step after `deadline`."""

    def __init__(self, progress: Progress, deadline: float) -> None:
        self._progress, self._deadline = progress, deadline

    def note(self, message: str) -> None:
        self._progress.note(message)

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        self._check()
        with self._progress.task(description, total) as advance:

            def checked(steps: float) -> None:
                advance(steps)
                self._check()

            yield checked

    def _check(self) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTime


def spell(seconds: float) -> str:
    """As --time-budget takes it, rounded up."""
    if seconds < 1:
        return f"{seconds:.2g}s"
    return f"{-(-seconds // 1):.0f}s" if seconds < 180 else f"{-(-seconds // 60):.0f}m"
