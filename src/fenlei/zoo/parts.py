"""The parts of a network, as data. `fenlei.nn.build` turns each into a module."""

from typing import Annotated

from pydantic import Field

from fenlei.config import Settings
from fenlei.zoo.settings import Share, Size, Spans


class Part(Settings):
    """A recipe lists an embedder, any encoders, a pooler and a head, in that order."""


class Embedding(Part):
    dim: Size = 128
    """Numbers per token."""
    token_dropout: Share = 0.1
    """Share of ids hidden while training."""
    channel_dropout: Share = 0.0
    """Share of the numbers hidden throughout a text while training."""


class Convolution(Part):
    widths: Annotated[Spans, Field(min_length=1)] = (2, 3, 4)
    """One parallel convolution for each width."""
    filters: Size = 100
    """Filters per width."""


class MaxPool(Part):
    """The maximum over positions."""


class LinearHead(Part):
    dropout: Share = 0.1
    """Share of the representation hidden while training."""
    label_smoothing: Share = 0.1
    """Share of each target spread over all labels."""
