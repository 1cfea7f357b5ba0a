"""The hashes of `text.hashing`. They are held in int64, since few operators take uint32."""

from collections.abc import Iterator

from fenlei.graphs.portable.builder import Value
from fenlei.text.hashing import MULTIPLIER

# Modulo 2^32 this is the format's multiplier, and its product with a hash cannot overflow.
_MULTIPLIER = MULTIPLIER - 2**32


def ngram_hashes(units: Value, longest: int, seed: int) -> Iterator[Value]:
    """For n = 1 to `longest`, the hash of the n-gram that starts at each unit."""
    hashes = _multiplied(units.op("BitwiseXor", seed))
    yield hashes
    for steps in range(1, longest):
        hashes = _multiplied(_wrapped(_folded(hashes, 15) + units.ahead(steps)))
        yield hashes


def word_hashes(codes: Value, is_start: Value) -> Value:
    """One hash for each span, which runs from one start to the next."""
    starts = codes.places().kept(is_start)
    places = codes.places() - starts[is_start.as_int().op("CumSum", 0) - 1]
    mixed = _wrapped(codes + places * 2**21)
    for shift in (15, 13):
        mixed = _folded(_multiplied(mixed), shift)
    sums = codes.graph.joined(mixed, [0]).sums_before()
    return _wrapped(sums[codes.graph.joined(starts[1:], codes.size())] - sums[starts])


def _multiplied(hashes: Value) -> Value:
    return _wrapped(hashes * _MULTIPLIER)


def _folded(hashes: Value, shift: int) -> Value:
    return hashes.op("BitwiseXor", hashes // 2**shift)


def _wrapped(numbers: Value) -> Value:
    return numbers.op("BitwiseAnd", 2**32 - 1)
