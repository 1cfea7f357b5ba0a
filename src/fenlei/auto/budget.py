"""A time budget, and progress that stops the work when it is spent."""

import time
from dataclasses import dataclass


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


def spell(seconds: float) -> str:
    """As --time-budget takes it, rounded up."""
    if seconds < 1:
        return f"{seconds:.2g}s"
    return f"{-(-seconds // 1):.0f}s" if seconds < 180 else f"{-(-seconds // 60):.0f}m"
