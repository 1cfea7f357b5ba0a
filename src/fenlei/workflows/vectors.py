"""Matching a file of pretrained vectors to a vocabulary."""

from pathlib import Path

import numpy as np

from fenlei.arrays import Floats, Ints
from fenlei.data.vectors import read_vectors
from fenlei.errors import DataError
from fenlei.progress import Progress
from fenlei.text.normalize import Normalizer
from fenlei.text.sequences import Sequences
from fenlei.text.tokens import TokenFeaturizer


def pretrained_vectors(
    path: Path,
    featurizer: TokenFeaturizer,
    normalizer: Normalizer,
    train: Sequences,
    progress: Progress,
) -> tuple[Ints, Floats]:
    """The ids that the file covers, and their vectors."""
    known = featurizer.ids
    found = read_vectors(path, known, lambda words: normalizer(words).strings(), progress)
    if not found:
        raise DataError(
            f"{path}: has a vector for none of the {len(known):,} tokens of this data. Use vectors "
            "of its language, or --set tokens=word or tokens=char to match the file."
        )
    ids = np.array([known[token] for token in found])
    progress.note(
        f"{path}: vectors for {len(ids):,} of {len(known):,} tokens, covering "
        f"{np.isin(train.ids[:, 0], ids).mean():.1%} of the training text"
    )
    return ids, np.stack(list(found.values()))
