"""Which spans of a text pushed toward an answer, and which against it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any

import numpy as np

from fenlei.arrays import Floats, Ints, softmax

MOST_OCCLUSIONS = 100
# Units weaker than this share of the strongest part spans, and belong to none.
_FAINT = 0.25


@dataclass(frozen=True)
class Span:
    """`text[start:end]` of the original text, counted in code points. Positive is toward."""

    start: int
    end: int
    text: str
    weight: float


@dataclass(frozen=True)
class Explanation:
    """`spans` come strongest first.

    With the method "exact", the spans' weights and `rest` add up to the label's lead over its
    rivals, in calibrated logits. With "occlusion", a weight is the fall in the label's log odds
    when each character or word of the span is deleted in turn, summed; `rest` is None.
    """

    text: str
    label: str | None
    score: float
    method: str
    spans: list[Span]
    rest: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def pieces(self) -> list[tuple[str, float]]:
        """The whole text in order, each piece with its weight as a share of the strongest."""
        pieces, done = [], 0
        for span in sorted(self.spans, key=lambda span: span.start):
            share = span.weight / abs(self.spans[0].weight)
            pieces += [(self.text[done : span.start], 0.0), (span.text, share)]
            done = span.end
        return [piece for piece in (*pieces, (self.text[done:], 0.0)) if piece[0]]


@dataclass(frozen=True)
class Odds:
    """One label's calibrated log odds. In a multi-label model, it has no rivals."""

    label: int
    temperature: float
    is_independent: bool

    def of(self, logits: Floats) -> Floats:
        """(texts, labels) → (texts,), but for a constant."""
        scaled = logits / self.temperature
        rivals = np.logaddexp.reduce(np.delete(scaled, self.label, axis=1), axis=1)
        return scaled[:, self.label] - (0 if self.is_independent else rivals)

    def direction(self, logits: Floats) -> Floats:
        """Their gradient: the label's logit, less its rivals' in proportion to their odds."""
        is_own = np.arange(len(logits)) == self.label
        rivals = softmax(np.where(is_own, -np.inf, logits / self.temperature))
        return (is_own - (0 if self.is_independent else rivals)) / self.temperature


def occlude(
    text: str, starts: Ints, ends: Ints, odds_of: Callable[[list[str]], Floats]
) -> tuple[Ints, Ints, Floats]:
    """Delete each unit in turn, or in a long text each run of units. Starts, ends and weights."""
    size = -(-len(starts) // MOST_OCCLUSIONS)
    starts, ends = starts[::size], np.append(ends[size - 1 : -1 : size], ends[-1])
    without = [text[:start] + text[end : ends[-1]] for start, end in zip(starts, ends, strict=True)]
    odds = odds_of([text[: ends[-1]], *without])
    return starts, ends, odds[0] - odds[1:]


def join_spans(text: str, starts: Ints, ends: Ints, weights: Floats) -> list[Span]:
    """Neighbouring units that push the same way, as spans."""
    sides = np.sign(weights) * (np.abs(weights) >= _FAINT * np.abs(weights).max())
    spans = []
    for side, run in groupby(range(len(weights)), key=lambda unit: sides[unit]):
        if side:
            units = list(run)
            start, end = int(starts[units[0]]), int(ends[units[-1]])
            spans.append(Span(start, end, text[start:end], float(weights[units].sum())))
    return sorted(spans, key=lambda span: -abs(span.weight))
