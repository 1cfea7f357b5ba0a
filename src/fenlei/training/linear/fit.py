"""Fitting the linear model: SVMs, naive Bayes and a discriminant over word vectors, added up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from fenlei.arrays import Bools, Floats, Ints, Targets
from fenlei.progress import Advance, Progress
from fenlei.task import Task
from fenlei.training.linear.counting import discriminants, priors
from fenlei.training.linear.svm import PASSES, SvmSolver
from fenlei.zoo.settings import Solver, WordVectors

_GRID = {
    "c": (2.0, 0.5),
    "bayes": (0.0, 0.03, 0.06, 0.1, 0.2),
    "word_weight": (0.0, 0.008, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5),
    "shrinkage": (0.2, 1.0, 4.0),
}
# A step away from these must lower the error by the share `_DOUBT` / rows: a few rows can mislead.
_USUAL = {"word_weight": 0.12, "shrinkage": 1.0}
_DOUBT = 2
_MOST_ROWS_TO_SEARCH = 30_000
_LABELS_AT_ONCE = 32  # bounds the solver's memory

Grid = Mapping[str, Sequence[float]]
Choice = dict[str, float]  # a value for each setting of the grid
Part = tuple[str, float]  # a term of the sum: the setting that it varies by, and the value


@dataclass(frozen=True)
class Rows:
    ngrams: csr_array  # (rows, columns)
    vectors: Floats  # (rows, dim); dim is 0 without a lexicon
    targets: Targets
    soft_targets: Floats | None = None  # (rows, labels): probabilities to learn instead

    def take(self, rows: Bools) -> Self:
        parts: list[Any] = [part if part is None else part[rows] for part in vars(self).values()]
        return type(self)(*parts)


@dataclass(frozen=True)
class Weights:
    ngrams: Floats | None  # (columns, labels)
    vectors: Floats | None  # (dim, labels)
    bias: Floats  # (labels,)

    def logits(self, rows: Rows) -> Floats:
        pairs = ((rows.ngrams, self.ngrams), (rows.vectors, self.vectors))
        return sum((x @ weights for x, weights in pairs if weights is not None), self.bias)


class LinearTrainer:
    """Of the settings left `auto`, held-out rows pick the best."""

    def __init__(
        self, task: Task, solver: Solver, words: WordVectors | None, seed: int, progress: Progress
    ) -> None:
        self._task, self._seed, self._progress = task, seed, progress
        given = vars(solver) | (vars(words) if words else {"word_weight": 0.0, "shrinkage": 1.0})
        if not task.is_exclusive:  # naive Bayes sets labels against each other
            given["bayes"] = 0.0
        self._grid = {k: _GRID[k] if given[k] == "auto" else (given[k],) for k in _GRID}

    def fit(self, train: Rows, dev: Rows) -> tuple[Weights, Choice]:
        grid = self._grid
        if len(train.targets) > _MOST_ROWS_TO_SEARCH:
            grid = grid | {"c": grid["c"][:1]}
        with self._progress.task("Training", self._steps(grid)) as advance:
            parts = self._parts(train, grid, advance)
        choice, _ = self._choose({k: parts[k].logits(dev) for k in parts}, dev.targets, grid)
        return _added(parts, choice), choice

    def cross_validate(self, rows: Rows, folds: Ints) -> tuple[Choice, Floats]:
        """With the logits of each row in a fold, from the other rows. Fold -1 is never held out."""
        held: dict[Part, Floats] = {}
        grid = self._grid | {
            "c": self._grid["c"][:1]
        }  # a second would double the time, for no gain
        shape, count = (len(folds), len(self._task.labels)), int(folds.max()) + 1
        with self._progress.task("Cross-validating", count * self._steps(grid)) as advance:
            for inside in (folds == fold for fold in range(count)):
                own = rows.take(inside)
                for part, weights in self._parts(rows.take(~inside), grid, advance).items():
                    held.setdefault(part, np.zeros(shape, np.float32))[inside] = weights.logits(own)
        held = {part: logits[folds >= 0] for part, logits in held.items()}
        return self._choose(held, rows.targets[folds >= 0], grid)

    def solve(self, rows: Rows, choice: Choice) -> Weights:
        grid = {name: (value,) for name, value in choice.items()}
        with self._progress.task("Training", self._steps(grid)) as advance:
            return _added(self._parts(rows, grid, advance), choice)

    def _steps(self, grid: Grid) -> int:
        return len(grid["c"]) * len(self._task.labels) * PASSES

    def _parts(self, rows: Rows, grid: Grid, advance: Advance) -> dict[Part, Weights]:
        wanted = self._task.flags(rows.targets) if rows.soft_targets is None else rows.soft_targets
        members, count = csr_array(wanted, dtype=np.float32), wanted.shape[1]
        emphasis = self._task.row_weights(rows.targets)
        variances, bayes = priors(rows.ngrams, members)
        parts = {("bayes", 0.0): Weights(bayes, None, np.zeros(count, np.float32))}
        solver = SvmSolver(rows.ngrams, self._seed)
        for c in grid["c"]:
            weights, bias = np.empty_like(variances), np.empty(count, np.float32)
            for first in range(0, count, _LABELS_AT_ONCE):
                some = slice(first, first + _LABELS_AT_ONCE)
                prior = np.ascontiguousarray(variances[:, some])
                weights[:, some], bias[some] = solver.solve(
                    wanted[:, some], prior, c * emphasis, advance
                )
            parts["c", c] = Weights(weights, None, bias)
        heads = discriminants(rows.vectors, members, grid["shrinkage"], self._task.is_exclusive)
        for shrinkage, head in zip(grid["shrinkage"], heads, strict=True):
            parts["shrinkage", shrinkage] = Weights(None, *head)
        return parts

    def _choose(
        self, held: Mapping[Part, Floats], targets: Targets, grid: Grid
    ) -> tuple[Choice, Floats]:
        """One group of settings at a time, as the whole grid would take longer than training."""
        errors: dict[tuple[float, ...], float] = {}

        def logits(choice: Choice) -> Floats:
            return np.sum([share * held[part] for part, share in _terms(choice)], axis=0)

        def error(choice: Choice) -> float:
            if (key := tuple(choice.values())) not in errors:
                steps = sum(abs(grid[k].index(choice[k]) - grid[k].index(usual[k])) for k in _USUAL)
                errors[key] = self._task.error(logits(choice), targets) * (
                    1 + _DOUBT * steps / len(targets)
                )
            return errors[key]

        best = usual = {k: _USUAL[k] if _USUAL.get(k) in grid[k] else grid[k][0] for k in grid}
        for names in (["word_weight"], ["shrinkage"], ["c", "bayes"], ["word_weight"]):
            values = product(*(grid[name] for name in names))
            options = [best | dict(zip(names, one, strict=True)) for one in values]
            best = min(options, key=error) if len(options) > 1 else best
        return best, logits(best)


def _terms(choice: Choice) -> list[tuple[Part, float]]:
    """The parts that make up a model, each with its share."""
    return [
        (("c", choice["c"]), 1.0),
        (("bayes", 0.0), choice["bayes"]),
        (("shrinkage", choice["shrinkage"]), choice["word_weight"]),
    ]


def _added(parts: Mapping[Part, Weights], choice: Choice) -> Weights:
    def total(field: str) -> Any:
        terms = ((share, getattr(parts[part], field)) for part, share in _terms(choice))
        return sum(share * weights for share, weights in terms if weights is not None)

    return Weights(total("ngrams"), total("vectors"), total("bias"))
