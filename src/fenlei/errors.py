"""What fenlei raises and warns when the cause is in the user's hands."""

import difflib
import warnings
from collections.abc import Iterable


class FenleiError(ValueError):
    """A mistake that the user can mend. The message gives the place, the cause and the remedy."""


class DataError(FenleiError):
    """Data that cannot be read, or cannot be trained on."""


class SettingsError(FenleiError):
    """An unknown or impossible model, setting or option."""


class BundleError(FenleiError):
    """A saved model that cannot be read or written."""


class TrainingError(FenleiError):
    """A run that ended without a usable model."""


class MissingExtraError(FenleiError, ImportError):
    """An optional dependency is not installed."""


class FenleiWarning(UserWarning):
    """Something that does not stop the work but changes how its result should be read."""


def warn(message: str) -> None:
    warnings.warn(message, FenleiWarning, stacklevel=3)


def suggest(word: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest one, and all that there are."""
    names = list(known)
    near = difflib.get_close_matches(word.lower(), names, n=1)
    return (f"Did you mean {near[0]!r}? " if near else "") + f"Choose from: {', '.join(names)}."


def some(names: Iterable[str], most: int = 5) -> str:
    """A list short enough for a message."""
    quoted = [repr(name) for name in names]
    more = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more
