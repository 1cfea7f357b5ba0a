"""Fitting the linear model: SVMs blended with naive Bayes. Needs no torch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from fenlei.arrays import Floats, Targets
from fenlei.progress import Advance, Progress
from fenlei.task import Task
from fenlei.training.linear.svm import PASSES, SvmSolver
from fenlei.zoo.settings import Solver

_BAYES_WEIGHTS = (0.0, 0.03, 0.06, 0.1, 0.2)
_MOST_ROWS_TO_SEARCH = 30_000
_LABELS_AT_ONCE = 32  # bounds the solver's memory


@dataclass(frozen=True)
class LinearFit:
    weights: Floats  # (columns, labels)
    bias: Floats  # (labels,)
    c: float
    bayes: float


def fit_linear(
    task: Task,
    train: tuple[csr_array, Targets],
    dev: tuple[csr_array, Targets],
    settings: Solver,
    seed: int,
    progress: Progress,
    soft_targets: Floats | None = None,
) -> LinearFit:
    """Each pair is features and targets. Of the settings left `auto`, dev picks the best.

    `soft_targets` (rows, labels) are probabilities to learn in place of the training targets.
    """
    (features, targets), label_count = train, len(task.labels)
    dev_features, dev_targets = dev
    if settings.c != "auto":
        costs = [settings.c]
    else:
        costs = [2.0, 0.5] if len(targets) <= _MOST_ROWS_TO_SEARCH else [2.0]
    # Naive Bayes sets labels against each other, so it has no say where a text can have several.
    shares = _BAYES_WEIGHTS if settings.bayes == "auto" else (settings.bayes,)
    shares = shares if task.is_exclusive else (0.0,)
    wanted = task.flags(targets) if soft_targets is None else soft_targets
    emphasis = task.row_weights(targets, settings.class_weights)
    variances, bayes_weights = _priors(features, csr_array(wanted, dtype=np.float32))
    solver = SvmSolver(features, seed)

    def candidates(advance: Advance) -> Iterator[LinearFit]:
        for c in costs:
            weights, bias = np.empty_like(variances), np.empty(label_count, np.float32)
            for first in range(0, label_count, _LABELS_AT_ONCE):
                some = slice(first, first + _LABELS_AT_ONCE)
                weights[:, some], bias[some] = solver.solve(
                    wanted[:, some],
                    np.ascontiguousarray(variances[:, some]),
                    c * emphasis,
                    advance,
                )
            for bayes in shares:
                yield LinearFit(weights + bayes * bayes_weights, bias, c, bayes)

    with progress.task("Training", len(costs) * label_count * PASSES) as advance:
        if len(costs) * len(shares) == 1:
            return next(candidates(advance))
        return min(
            candidates(advance),
            key=lambda fit: task.error(dev_features @ fit.weights + fit.bias, dev_targets),
        )


def _priors(features: csr_array, members: csr_array) -> tuple[Floats, Floats]:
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
