"""What fenlei raises and warns when the cause is in the user's hands.

A message names an option as Python would pass it, in backticks: `sheet=`, or with a literal value,
`encoding='big5'`. Any other front end puts that in its own words with `respell`.
"""

import ast
import difflib
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any

_OPTION = re.compile(r"`([a-z_]+)=([^`]*)`")


class FenleiError(ValueError):
    """A mistake that the user can mend. The message gives the place, the cause and the remedy."""


class DataError(FenleiError):
    """Data that cannot be read, or cannot be trained on."""


class UntrainableError(DataError):
    """Rows that were read, but from which nothing can be learned."""

    def __init__(self, name: str, cause: str, remedy: str) -> None:
        super().__init__(name, cause, remedy)
        self.name, self.cause, self.remedy = name, cause, remedy

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}. {self.remedy}"


class EmptyPoolError(DataError):
    """Unlabelled texts among which none is new."""


class SettingsError(FenleiError):
    """An unknown or impossible model, setting or option."""


class BundleError(FenleiError):
    """A saved model that cannot be read or written."""


class DamagedError(BundleError):
    """A saved model whose files are not as they were written."""


class TrainingError(FenleiError):
    """A run that ended without a usable model."""


class MissingExtraError(FenleiError, ImportError):
    """An optional dependency is not installed."""


class FenleiWarning(UserWarning):
    """Something that does not stop the work but changes how its result should be read."""


def warn(message: str) -> None:
    warnings.warn(message, FenleiWarning, stacklevel=3)


def respell(message: str, spell: Callable[[str, Any], str]) -> str:
    """`spell` is given each option that the message names, and its value or None."""

    def spelled(found: re.Match[str]) -> str:
        try:
            return spell(found[1], ast.literal_eval(found[2] or "None"))
        except (SyntaxError, TypeError, ValueError):  # it is a user's text, quoted in the message
            return found[0]

    return _OPTION.sub(spelled, message)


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
