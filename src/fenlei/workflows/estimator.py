"""fenlei as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fenlei.arrays import Floats
from fenlei.data.dataset import SEVERAL, Dataset, as_flags
from fenlei.data.labels import deepest
from fenlei.task.paths import lineage
from fenlei.workflows.train import train


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Takes raw texts as `X`. After `fit`, `model_` is the `fenlei.Model`, ready to save.

    scikit-learn has no abstention, so a text that the model cannot read gets even probabilities,
    and hence the first class. In a hierarchy, it gives ancestors only if `y` listed them.
    """

    # Pickles from 0.1.0 lack these.
    hierarchy: str | None = None
    _lists_ancestors = False

    def __init__(
        self,
        model: str | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        encoder: str | None = None,
        vectors: str | None = None,
        seed: int = 0,
        threads: int | None = None,
        device: str = "auto",
        hierarchy: str | None = None,
    ) -> None:
        self.model = model
        self.settings = settings
        self.encoder = encoder
        self.vectors = vectors
        self.seed = seed
        self.threads = threads
        self.device = device
        self.hierarchy = hierarchy

    def fit(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> Self:
        """`y` is a label for each text, a list of labels for each, or a matrix of 0 and 1."""
        y = y.toarray() if issparse(y) else y
        rows = list(np.asarray(y) if hasattr(y, "shape") else y)
        is_column = getattr(y, "shape", ())[1:] == (1,)
        are_lists = all(isinstance(row, SEVERAL) for row in rows) and not is_column
        flags = as_flags(rows)
        self._form = "flags" if flags is not None else "lists" if are_lists else "one"
        labels: Any
        if flags is not None:
            self.classes_ = np.arange(flags.shape[1])
            labels = [np.flatnonzero(row).astype(str) for row in flags]
        elif self._form == "lists":
            labels, self.classes_ = rows, np.unique([label for row in rows for label in row])
        else:
            labels = column_or_1d(y, warn=True)
            check_classification_targets(labels)
            self.classes_ = np.unique(labels)
        data = Dataset.from_pairs(_texts(X), labels, sample_weight)
        self.model_ = train(data, **self.get_params())
        mark = self.model_.task.hierarchy
        self._lists_ancestors = any(
            isinstance(row, tuple) and deepest(row, mark) != row for row in set(data.labels)
        )
        return self

    def predict_proba(self, X: Iterable[str]) -> Floats:
        """(texts, classes), in the order of `classes_`."""
        check_is_fitted(self)
        model = self.model_
        find = model.path_proba if self._lists_ancestors else model.predict_proba
        return self._by_class(find(_texts(X)))

    def predict(self, X: Iterable[str]) -> Any:
        """In the form of the `y` that `fit` was given."""
        check_is_fitted(self)
        task, scored = self.model_.task, self.model_.logits(_texts(X))
        if self._lists_ancestors:
            return [
                sorted({path for name in names for path in lineage(name, task.hierarchy)})
                for names in task.predict(*scored)
            ]
        flags = self._by_class(task.flags(task.decide(*scored)))
        if self._form == "one":
            return self.classes_[flags.argmax(axis=1)]
        return (
            flags.astype(int)
            if self._form == "flags"
            else [self.classes_[row].tolist() for row in flags]
        )

    def score(self, X: Iterable[str], y: Any, sample_weight: Any = None) -> float:
        """Accuracy; with several labels, the share of texts whose whole set is right."""
        if getattr(self, "_form", None) != "lists":
            return super().score(X, y, sample_weight)
        right = [set(ours) == set(theirs) for ours, theirs in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def _by_class(self, columns: NDArray[Any]) -> NDArray[Any]:
        """From the model's order to that of `classes_`; a class that no row had gets zeros."""
        places = {label: place for place, label in enumerate(self.model_.paths[: columns.shape[1]])}
        order = [places.get(str(name).strip(), -1) for name in self.classes_]
        return np.pad(columns, ((0, 0), (0, 1)))[:, order]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags


def _texts(X: Any) -> Iterable[str]:
    """A table of one column, as a `ColumnTransformer` hands on, is that column."""
    return np.asarray(X)[:, 0] if getattr(X, "shape", ())[1:] == (1,) else X
