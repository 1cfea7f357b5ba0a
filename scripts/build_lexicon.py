"""Build the lexicon that ships in the package. `docs/lexicon.md` gives its sources and method.

    pip install ".[lexicon]"
    python scripts/build_lexicon.py ZH_CORE_WEB_MD EN_CORE_WEB_MD --work DIR

The two arguments are the folders of spaCy's models. Encoding the words takes about half an hour on
one core. Each shard is kept in DIR as it ends, so the same command resumes.
"""

import argparse
import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from scipy.linalg import orthogonal_procrustes
from sklearn.cluster import KMeans
from spacy.vocab import Vocab

from fenlei.arrays import Floats, Ints
from fenlei.files import staged_file
from fenlei.lexicon import BUILT_IN, Lexicon, principal, unit
from fenlei.text.normalize import Normalizer

ENCODERS = {
    "bert": ("google-bert/bert-base-chinese", "8f23c25b06e129b6c986331a13d8d025a92cf0ea"),
    "enb": ("google-bert/bert-base-uncased", "86b5e0934494bd15c9632b12f734a8a67f723594"),
    "mini": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ),
}
CHINESE_WORDS, LATIN_WORDS = 110_000, 5000  # the latter as Chinese texts use them: suv, iphone
DIM, PARTS = 240, 48
SHARD = 10_000


class SpacyVectors:
    """By normalised word. The Chinese model lists the commonest first."""

    def __init__(self, folder: Path) -> None:
        home = next(folder.rglob("vocab/key2row")).parents[1]
        meta = json.loads((home / "meta.json").read_bytes())
        self.name = f"{meta['lang']}_{meta['name']} {meta['version']}"
        vocab = Vocab().from_disk(home / "vocab")
        self._table, self.rows = vocab.vectors.data, {}
        words = Normalizer.fit([])([vocab.strings[key] for key in vocab.vectors.key2row]).strings()
        for word, row in zip(words, vocab.vectors.key2row.values(), strict=True):
            self.rows.setdefault(word, row)

    def matching(self, pattern: str, most: int) -> list[str]:
        return [word for word in self.rows if re.fullmatch(pattern, word)][:most]

    def of(self, words: Sequence[str]) -> Floats:
        return self._table[[self.rows[word] for word in words]]


@cache
def load(encoder: str) -> tuple[Any, Any]:
    name, revision = ENCODERS[encoder]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)
    return tokenizer, transformers.AutoModel.from_pretrained(name, revision=revision).eval()


@torch.inference_mode()
def encode(encoder: str, words: list[str]) -> Floats:
    """(words, 2, dim), each word alone: the last layer's mean, and its own tokens' over layers."""
    tokenizer, model = load(encoder)
    token_ids = tokenizer(words)["input_ids"]
    lengths = np.array([len(ids) for ids in token_ids])
    vectors = np.zeros((len(words), 2, model.config.hidden_size), np.float16)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for batch in np.split(rows, range(256, len(rows), 256)):
            inputs = torch.tensor([token_ids[row] for row in batch])
            layers = model(inputs, output_hidden_states=True).hidden_states
            vectors[batch, 0] = layers[-1].mean(dim=1)
            vectors[batch, 1] = torch.stack(layers[1:]).mean(dim=0)[:, 1:-1].mean(dim=1)
    return vectors


def encoded(work: Path, encoder: str, **groups: list[str]) -> Floats:
    shards = []
    for group, words in groups.items():
        for start in range(0, len(words), SHARD):
            path = work / f"{encoder}-{group}-{start}.npy"
            if not path.exists():
                with staged_file(path) as staged, staged.open("wb") as file:
                    np.save(file, encode(encoder, words[start : start + SHARD]))
                print(f"Wrote {path}", flush=True)
            shards.append(np.load(path))
    return np.concatenate(shards).astype(np.float32)


def mixed(static: Floats, bert: Floats, mini: Floats) -> Floats:
    """spaCy's vectors know topics best. The others tell apart the words that share one of them."""
    both = np.hstack([unit(view - view.mean(axis=0)) for view in bert.transpose(1, 0, 2)])
    sources = [
        principal(static, 240, whitening=0.25),
        0.6 * principal(both, 300, whitening=0.5),
        0.45 * principal(mini, 128, whitening=0.5),
    ]
    return principal(np.hstack(sources), DIM)


def quantized(vectors: Floats) -> tuple[Ints, Floats]:
    sample = np.random.default_rng(0).permutation(len(vectors))[:30_000]
    codes, codebook = [], []
    for part in range(PARTS):
        numbers = np.ascontiguousarray(vectors[:, part::PARTS])
        clusters = KMeans(256, init="random", n_init=1, max_iter=25, random_state=0)
        codes.append(clusters.fit(numbers[sample]).predict(numbers))
        codebook.append(clusters.cluster_centers_)
    return np.stack(codes, axis=1).astype(np.uint8), np.stack(codebook)


def build(zh: SpacyVectors, en: SpacyVectors, work: Path) -> Lexicon:
    groups = {
        "han": zh.matching("[\u4e00-\u9fff]{1,4}", CHINESE_WORDS),
        "lat": zh.matching(r"(?!\d+$)[a-z0-9]{2,16}", LATIN_WORDS),
    }
    words = [*groups["han"], *groups["lat"]]
    mini = encoded(work, "mini", **groups)[:, 0]
    vectors = mixed(zh.of(words), encoded(work, "bert", **groups), mini)

    ids = load("enb")[0].get_vocab()  # its whole words are the common ones, the commonest first
    listed = [word for word in sorted(ids, key=ids.get) if re.fullmatch("[a-z]{2,}", word)]
    rows = [row for row, word in enumerate(listed) if word in en.rows]
    english, en_mini = [listed[row] for row in rows], encoded(work, "mini", en=listed)[rows, 0]
    en_vectors = mixed(en.of(english), encoded(work, "enb", en=listed)[rows], en_mini)

    # MiniLM reads both languages, so it can say where among the Chinese words each English one
    # belongs. A rotation moves them there, and keeps their distances from one another.
    mini, en_mini = (unit(found - found.mean(axis=0)) for found in (mini, en_mini))
    bridge = np.linalg.solve(mini.T @ mini + np.eye(mini.shape[1]), mini.T @ vectors)
    en_vectors = en_vectors @ orthogonal_procrustes(en_vectors, en_mini @ bridge)[0]

    table = dict(zip(words, vectors, strict=True)) | dict(zip(english, en_vectors, strict=True))
    encoders = ", ".join(f"{name} at {revision[:7]}" for name, revision in ENCODERS.values())
    credit = (
        f"fenlei's lexicon, built from the vectors of spaCy's {zh.name} and {en.name} (Explosion; "
        f"CC0), and from {encoders} (Apache 2.0)"
    )
    return Lexicon(" ".join(table), *quantized(np.float32(list(table.values()))), credit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chinese", type=Path)
    parser.add_argument("english", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=BUILT_IN)
    given = parser.parse_args()
    lexicon = build(SpacyVectors(given.chinese), SpacyVectors(given.english), given.work)
    with staged_file(given.out) as staged:
        staged.write_bytes(lexicon.to_bytes())
    print(f"Wrote {len(lexicon):,} words to {given.out}: {given.out.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
