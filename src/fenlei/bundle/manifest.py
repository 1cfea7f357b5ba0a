"""The manifest: everything about a saved model but its arrays. `docs/saved-model.md` is its map.

Released models must open in every later release. So a new field needs a default that means what
older models did, and anything that an older release would misread needs a new `FORMAT`.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fenlei.text.ngrams import NgramSpec
from fenlei.text.tokens import SubwordSpec, TokenSpec

FORMAT = 1

MANIFEST = "fenlei.json"
CARD = "README.md"
NORMALIZER = "normalizer.safetensors"
LINEAR = "linear.safetensors"
VOCABULARY = "vocabulary.json"
TOKENIZER = "tokenizer.json"
ENCODER_CONFIG = "encoder.json"
GRAPH = "model.onnx"
WEIGHTS = "weights.safetensors"
MEMBERS = ("first", "second")  # a blend's subfolders

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class LinearSpec(Entry):
    kind: Literal["linear"] = "linear"
    text: NgramSpec


class NetworkSpec(Entry):
    kind: Literal["network"] = "network"
    text: TokenSpec


class EncoderSpec(Entry):
    kind: Literal["encoder"] = "encoder"
    text: SubwordSpec
    int8: bool = False


class BlendSpec(Entry):
    """The first member hands on the texts of which it is less certain than `threshold`.

    On those, the second member's calibrated logits have the share `weight`: 1 in a cascade.
    """

    kind: Literal["blend"] = "blend"
    threshold: float
    weight: Annotated[float, Field(ge=0, le=1)]


ScorerSpec = Annotated[
    LinearSpec | NetworkSpec | EncoderSpec | BlendSpec, Field(discriminator="kind")
]


class Calibration(Entry):
    """`thresholds` marks a multi-label model, whose probabilities are sigmoids, not a softmax."""

    temperature: Annotated[float, Field(gt=0)] = 1.0
    shift: float = 0.0
    thresholds: list[float] | None = None


class DataRecord(Entry):
    name: str
    sha256: str
    train_rows: int
    dev_rows: int
    taught_rows: int = 0  # more rows, which a teacher labelled
    text_columns: list[str]
    label_separator: str | None = None


class Probe(Entry):
    text: str
    probabilities: list[float]


class Figures(Entry):
    """`score` is accuracy or, with several labels per text, micro-F1."""

    name: str
    score: float | None = None
    rate: float | None = None  # texts per second
    size: int | None = None  # bytes that prediction needs

    def cells(self) -> list[str]:
        """Score, rate and size, for a table."""
        return [
            "" if self.score is None else f"{self.score:.2%}",
            "" if self.rate is None else f"{self.rate:,.0f}",
            "" if self.size is None else f"{self.size / 1e6:,.2f} MB",
        ]


class Trial(Figures):
    """One thing that `auto` tried or passed over. Its score is on dev."""

    seconds: float = 0.0
    outcome: str = ""


class Distilled(Figures):
    agreement: float  # the share of texts answered as the teacher answers them
    handed_on: float | None = None


class Distillation(Entry):
    measured_on: str
    rows: int
    models: list[Distilled]


class Manifest(Entry):
    format: int = FORMAT
    recipe: str
    labels: Annotated[list[str], Field(min_length=2)]
    scorer: ScorerSpec
    calibration: Calibration = Calibration()
    settings: dict[str, dict[str, Any]]
    seed: int
    data: DataRecord
    history: list[dict[str, float]] = []
    scores: dict[str, dict[str, Any]] = {}
    trials: list[Trial] = []
    distillation: Distillation | None = None
    probes: list[Probe] = []
    versions: dict[str, str]
    files: dict[FileName, str] = {}

    def to_json(self) -> bytes:
        return self.model_dump_json(indent=1).encode() + b"\n"


# Pickles from 0.1.0 hold these names.
LinearScorer, NetworkScorer, EncoderScorer = LinearSpec, NetworkSpec, EncoderSpec
BlendScorer, Pupil = BlendSpec, Distilled
