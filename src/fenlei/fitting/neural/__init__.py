"""From a job to the files of a network. Importing these imports torch."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fenlei.bundle.manifest import EncoderSpec, NetworkSpec
from fenlei.nn.network import Embedder, Network
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.sequences import Sequences
from fenlei.zoo.recipe import Recipe


@dataclass(frozen=True)
class InputPipeline:
    recipe: Recipe  # with the pipeline's own settings resolved
    normalizer: Normalizer
    featurizer: Callable[[Characters], Sequences]
    embedder: Embedder
    scorer: NetworkSpec | EncoderSpec
    files: dict[str, bytes]
    libraries: tuple[str, ...]
    inherited_ids: dict[int, int] = field(default_factory=dict)  # to those of `job.start`
    credits: list[str] = field(default_factory=list)
    network: Network | None = None  # if more than its embedder depends on the data or a download
