"""A network's logits: texts to token ids, windows of those, and the network's own graph."""

import numpy as np

from fenlei.arrays import offsets_of
from fenlei.graphs.portable import hashing
from fenlei.graphs.portable.builder import Value
from fenlei.graphs.portable.lookups import by_hash, by_index
from fenlei.graphs.portable.texts import Texts
from fenlei.text.hashing import WORD_SEED, word_hashes
from fenlei.text.tokens import TokenSpec

# A word is known by two hashes. With one, a large vocabulary would hold words that share it.
_SALT = 0x5BD1E995
_KEY_BITS = 62


def network_logits(texts: Texts, spec: TokenSpec, vocabulary: list[str], network: bytes) -> Value:
    """As `TokenFeaturizer` and `Sequences` have it, for characters or spaced words."""
    graph = texts.codes.graph
    read = _characters if spec.unit == "characters" else _words
    own, units, rows = read(texts, vocabulary)
    slots = [own]
    for steps, hashes in enumerate(hashing.ngram_hashes(units, spec.ngrams, WORD_SEED)):
        if steps:
            hashed = hashes * spec.buckets // 2**32 + 1 + len(vocabulary)
            slots.append(rows.ahead(steps, -1).equals(rows).where(hashed, 0))
    ids = graph.joined(*(slot.column() for slot in slots), axis=1)
    starts, lengths, owners = _windows(texts, rows, spec)
    places = graph.count_to(lengths.across("Max").op("Max", 1))
    is_real = places < lengths.column()
    token_ids = is_real.column().where(ids[is_real.where(starts.column() + places, 0)], 0)
    inputs = {"token_ids": token_ids, "mask": is_real | places.equals(0)}
    logits = graph.call(network, inputs, "logits")
    return texts.sums(logits, owners) / texts.counts(owners).op("Max", 1).as_float().column()


def _characters(texts: Texts, vocabulary: list[str]) -> tuple[Value, Value, Value]:
    """Each token's id, hash and row. A text's leading space is no token."""
    is_token = texts.rows[:-1].equals(texts.rows[1:])
    codes, rows = texts.codes[1:].kept(is_token), texts.rows[1:].kept(is_token)
    ids = by_index(codes, np.array(list(map(ord, vocabulary)), np.int64))
    return ids, hashing.word_hashes(codes, codes > -1), rows


def _words(texts: Texts, vocabulary: list[str]) -> tuple[Value, Value, Value]:
    codes = np.frombuffer("".join(vocabulary).encode("utf-32-le"), "<u4")
    offsets = offsets_of(np.array(list(map(len, vocabulary)), np.int64))
    high, low = (
        word_hashes(codes + np.uint32(salt), offsets[:-1], offsets[1:]).astype(np.int64)
        for salt in (0, _SALT)
    )
    (hashes, rows), shift = texts.words(), 2 ** (_KEY_BITS - 32)
    wanted, keys = hashes * shift + texts.words(_SALT)[0] % shift, high * shift + low % shift
    return by_hash(wanted, keys, np.arange(len(keys)) + 1, _KEY_BITS), hashes, rows


def _windows(texts: Texts, rows: Value, spec: TokenSpec) -> tuple[Value, Value, Value]:
    """Each window's first token, length and row. The spare text is read only if it is alone."""
    totals = texts.counts(rows)[: texts.spare.op("Max", 1)].column()
    kept = totals.op("Min", min(spec.max_length * spec.windows, 2**31 - 1))
    counts = ((kept + (spec.max_length - 1)) // spec.max_length).op("Max", 1)
    places = rows.graph.count_to(counts.flat().across("Max"))
    starts, ends = kept * places // counts, kept * (places + 1) // counts
    owners, is_used = totals.places().column() + places * 0, (places < counts).flat()
    found = (totals.sums_before() + starts, ends - starts, owners)
    starts, lengths, owners = (one.flat().kept(is_used) for one in found)
    return starts, lengths, owners
