import pickle

import numpy as np
import pytest
from corpus import TEST, TRAIN
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks

from fenlei import TextClassifier


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_set_params",
        "check_parameters_default_constructible",
    ],
)
def test_scikit_learns_checks_that_need_no_numbers(check):
    assert getattr(estimator_checks, check)("TextClassifier", TextClassifier()) is None


def test_pipeline_and_cross_validation():
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), TextClassifier(model="ngram"))
    assert cross_val_score(pipeline, *TRAIN, cv=3).mean() > 0.85


def test_grid_search_over_settings():
    grid = {"settings": [{"char_ngrams": 6}, {"char_ngrams": [1, 2]}]}
    search = GridSearchCV(TextClassifier("ngram"), grid, cv=2, scoring="neg_log_loss").fit(*TRAIN)
    assert search.best_index_ == 1


def test_numeric_classes_keep_their_type_and_order():
    numbers = dict(zip(sorted(set(TRAIN[1])), [10, 2, -1, 13, 1, 0], strict=True))
    fitted = TextClassifier("ngram").fit(TRAIN[0], [numbers[label] for label in TRAIN[1]])
    copy = pickle.loads(pickle.dumps(fitted))
    assert copy.classes_.tolist() == [-1, 0, 1, 2, 10, 13]
    assert copy.score(np.array(TEST[0])[:, None], [numbers[label] for label in TEST[1]]) > 0.9
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TEST[0])
