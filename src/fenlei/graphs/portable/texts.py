"""Padded code points to normalised texts, and their words."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import safetensors.numpy
from onnx import TensorProto

from fenlei.graphs.portable.builder import Value
from fenlei.graphs.portable.hashing import word_hashes
from fenlei.graphs.portable.lookups import by_index
from fenlei.text.normalize import CODE_POINTS, SPACE
from fenlei.text.words import is_letter

_REPLACEMENT = 0xFFFD


@dataclass(frozen=True)
class Texts:
    """Normalised texts end to end, each after one space, as in `text.normalize.Characters`.

    A spare text follows the batch's own. It keeps every vector from being empty, which many
    operators refuse, and its row takes whatever belongs to no text.
    """

    codes: Value
    rows: Value  # the number of each code's text
    spare: Value  # (1,) the number of the spare text, which is the size of the batch

    @classmethod
    def normalised(cls, code_points: Value, normalizer: bytes) -> Self:
        """Padding needs no care: 0 is a control character, so it becomes a space."""
        graph, table = code_points.graph, safetensors.numpy.load(normalizer)
        raw = graph.joined(code_points.op("Pad", [0, 1, 0, 0]).flat(), [0, ord("a")])
        raw = ((raw < 0) | (raw > CODE_POINTS - 1)).where(_REPLACEMENT, raw)
        changes = table["target"].astype(np.int64) - table["source"]
        codes = raw + by_index(raw, table["source"], changes)
        is_kept = ~(codes.equals(SPACE) & codes.ahead(1).equals(SPACE))
        rows = (codes.places() // (code_points.size(1) + 1)).op("Min", code_points.size())
        return cls(codes.kept(is_kept), rows.kept(is_kept), code_points.size())

    def has_known(self, normalizer: bytes) -> Value:
        """(texts + 1, 1): whether each holds any character that the model has met."""
        met = by_index(self.codes, safetensors.numpy.load(normalizer)["alphabet"])
        return self.sums(met.as_float().column(), self.rows) > 0.0

    @property
    def is_letter(self) -> Value:
        return by_index(self.codes, np.flatnonzero(is_letter(np.arange(CODE_POINTS)))) > 0

    @property
    def starts_unit(self) -> Value:
        """For each code. A unit is a run of letters, or any other one character."""
        letter = self.is_letter
        return ~letter.graph.joined([False], letter[:-1] & letter[1:])

    def words(self, salt: int = 0) -> tuple[Value, Value]:
        """The hash and the row of each unit but the spaces. Another `salt` gives other hashes."""
        starts = self.starts_unit
        is_word = ~self.codes.kept(starts).equals(SPACE)
        hashes = word_hashes(self.codes + salt, starts)
        return hashes.kept(is_word), self.rows.kept(starts).kept(is_word)

    def sums(self, values: Value, rows: Value) -> Value:
        """From floats (n, width) to each text's sum of them, (texts + 1, width)."""
        zeros = values.graph.op("Expand", 0.0, values.graph.joined(self.spare + 1, values.size(1)))
        places = rows.op("Cast", to=TensorProto.INT32).column().op("Expand", values.op("Shape"))
        return zeros.op("ScatterElements", places, values, reduction="add")

    def counts(self, rows: Value) -> Value:
        """(texts + 1,): how often each text's number occurs."""
        zeros, ones = rows.graph.op("Expand", 0, self.spare + 1), rows * 0 + 1
        return zeros.op("ScatterElements", rows, ones, reduction="add")
