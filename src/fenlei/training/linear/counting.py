"""The parts of the linear model that need only counts and means."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from fenlei.arrays import Floats


def discriminants(
    vectors: Floats, members: csr_array, shrinkages: Iterable[float], is_exclusive: bool
) -> list[tuple[Floats, Floats]]:
    """Linear discriminant analysis, which learns more from a few rows than a fitted head does.

    Gives weights (dim, labels) and biases for each shrinkage.

    Each label's mean is drawn toward the common one by a row's worth, and the covariance toward a
    sphere by the shrinkage. The covariance is of all rows, so that it serves any task.
    """
    centre = vectors.mean(axis=0)
    centred = vectors - centre
    means = (members.T @ centred / (members.sum(axis=0)[:, None] + 1)).T
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(vectors))
    sphere = variances.sum() / max(1, len(variances)) + 1e-9
    heads = []
    for shrinkage in shrinkages:
        head = axes @ (
            axes.T @ means * ((1 + shrinkage) / (variances + shrinkage * sphere))[:, None]
        )
        # The second term lies midway between rival labels. Alone, it only adds a rare one's noise.
        bias = -centre @ head - is_exclusive * (means * head).sum(axis=0) / 2
        heads.append((head.astype(np.float32), bias.astype(np.float32)))
    return heads


def priors(features: csr_array, members: csr_array) -> tuple[Floats, Floats]:
    """What counting says of each (column, label): a prior variance and a Bayes weight.

    The variance is IDF times the absolute log-count ratio, after Wang and Manning's NBSVM. It
    averages 1 over the data, so that `c` keeps its usual meaning.
    """
    frequency = np.bincount(features.indices, minlength=features.shape[1])[:, None]
    idf = 1 + np.log((1 + features.shape[0]) / (1 + frequency))
    scale = np.sqrt(idf / np.average(idf, weights=frequency + 1e-9)).astype(np.float32)
    scale[frequency == 0] = 0
    mass = (members.T.tocsr() @ features).toarray().T * scale
    total = mass.sum(axis=1, keepdims=True)

    inside, outside = mass + 0.1, total - mass + 0.1
    ratio = np.abs(np.log(inside / outside * (outside.sum(axis=0) / inside.sum(axis=0)))) + 1e-6
    ratio /= np.average(ratio, axis=0, weights=total[:, 0] + 1e-9)

    likelihood = np.log((mass + 0.02) / (mass + 0.02).sum(axis=0))
    likelihood -= likelihood.mean(axis=1, keepdims=True)
    return np.ascontiguousarray(ratio * scale**2), np.ascontiguousarray(likelihood * scale)
