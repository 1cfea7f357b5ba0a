"""The manifest: everything about a saved model but its arrays. `docs/saved-model.md` is its map.

Released models must open in every later release. So a new field needs a default that means what
older models did, and anything that an older release would misread needs a new `FORMAT`.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from fenlei.text.ngrams import NgramSpec
from fenlei.text.tokens import PieceSpec, TokenSpec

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

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class LinearScorer(Entry):
    kind: Literal["linear"] = "linear"
    text: NgramSpec


class NetworkScorer(Entry):
    kind: Literal["network"] = "network"
    text: TokenSpec


class EncoderScorer(Entry):
    kind: Literal["encoder"] = "encoder"
    text: PieceSpec
    int8: bool = False


Scorer = Annotated[LinearScorer | NetworkScorer | EncoderScorer, Field(discriminator="kind")]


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
    text_columns: list[str]
    label_separator: str | None = None


class Probe(Entry):
    text: str
    probabilities: list[float]


class Manifest(Entry):
    format: int = FORMAT
    recipe: str
    labels: Annotated[list[str], Field(min_length=2)]
    scorer: Scorer
    calibration: Calibration = Calibration()
    settings: dict[str, dict[str, Any]]
    seed: int
    data: DataRecord
    history: list[dict[str, float]] = []
    scores: dict[str, dict[str, Any]] = {}
    probes: list[Probe] = []
    versions: dict[str, str]
    files: dict[FileName, str] = {}
