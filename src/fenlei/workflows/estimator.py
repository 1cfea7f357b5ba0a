"""fenlei as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fenlei.arrays import Floats
from fenlei.workflows.train import train


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Takes raw texts as `X`. After `fit`, `model_` is the `fenlei.Model`, ready to save.

    scikit-learn has no abstention, so a text that the model cannot read gets even probabilities,
    and hence the first class.
    """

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
    ) -> None:
        self.model = model
        self.settings = settings
        self.encoder = encoder
        self.vectors = vectors
        self.seed = seed
        self.threads = threads
        self.device = device

    def fit(self, X: Iterable[str], y: ArrayLike) -> Self:
        labels = column_or_1d(y, warn=True)
        self.model_ = train((_texts(X), labels), **self.get_params())
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self._columns = [self.model_.labels.index(str(name).strip()) for name in self.classes_]
        return self

    def predict_proba(self, X: Iterable[str]) -> Floats:
        """(texts, classes), in the order of `classes_`."""
        check_is_fitted(self)
        return self.model_.predict_proba(_texts(X))[:, self._columns]

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.input_tags.two_d_array = False
        return tags


def _texts(X: Any) -> Iterable[str]:
    """A table of one column, as a `ColumnTransformer` hands on, is that column."""
    return np.asarray(X)[:, 0] if getattr(X, "shape", ())[1:] == (1,) else X
