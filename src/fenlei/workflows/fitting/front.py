"""A network's front: everything from raw text to token states, fitted or fetched for a job."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fenlei.bundle.manifest import EncoderScorer, NetworkScorer
from fenlei.nn.network import Embedder
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.sequences import Sequences
from fenlei.zoo.recipe import Recipe


@dataclass(frozen=True)
class Front:
    recipe: Recipe  # with the front's own settings resolved
    normalizer: Normalizer
    featurizer: Callable[[Characters], Sequences]
    embedder: Embedder
    scorer: NetworkScorer | EncoderScorer
    files: dict[str, bytes]
    libraries: tuple[str, ...]
    inherited_ids: dict[int, int] = field(default_factory=dict)  # to those of `job.start`
