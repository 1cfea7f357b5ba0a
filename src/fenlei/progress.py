"""How long work tells its caller what it is doing. The library itself never prints."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

Advance = Callable[[float], None]

_ESTIMATE_AFTER_SECONDS = 15


class Progress:
    """Hears of progress and says nothing. Subclass it to show the progress somewhere."""

    def note(self, message: str) -> None:
        """One line that is worth keeping on screen."""

    @contextmanager
    def task(self, description: str, total: float | None) -> Iterator[Advance]:
        """A chunk of work of `total` steps; call the yielded function with the steps just done."""
        yield lambda steps: None

    @contextmanager
    def follow(
        self, description: str, share_done: Callable[[], float] | None
    ) -> Iterator[Callable[[], None]]:
        """A task that is asked how far it is, each time that the yielded function is called."""
        with self.task(description, 1 if share_done else None) as advance:
            done = 0.0

            def update() -> None:
                nonlocal done
                before, done = done, share_done() if share_done else 0
                advance(done - before)

            yield update


SILENT = Progress()


def with_estimate(advance: Advance, total: float, progress: Progress) -> Advance:
    """`advance`, which also notes once how long the whole will take, as soon as that shows."""
    started, done, is_noted = time.monotonic(), 0.0, False

    def estimating(steps: float) -> None:
        nonlocal done, is_noted
        advance(steps)
        done += steps
        seconds = time.monotonic() - started
        if not is_noted and seconds >= _ESTIMATE_AFTER_SECONDS:
            is_noted = True
            whole = timedelta(seconds=round(seconds * total / done))
            progress.note(f"Estimated training time: {whole} in all, or less if it stops early")

    return estimating


class OutOfTime(Exception):
    """The work in hand is given up."""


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
