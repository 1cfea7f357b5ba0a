"""Rows' weights reach every way of fitting."""

import pytest
from corpus import TRAIN

import fenlei
from fenlei.data.dataset import Dataset

DISPUTED = ["魑魅魍魉", "骐骥骅骝", "饕餮貔貅"]


@pytest.mark.parametrize("recipe", ["ngram", "lexical", "textcnn"])
@pytest.mark.parametrize("heavy", ["体育", "财经"])
def test_of_rows_that_disagree_the_heavier_win(recipe, heavy):
    labels = ["体育"] * 12 + ["财经"] * 12
    weights = [1] * 200 + [5 if label == heavy else 0 for label in labels]
    rows = Dataset.from_pairs(TRAIN[0][:200] + DISPUTED * 8, TRAIN[1][:200] + labels, weights)
    settings = {"epochs": 6, "dim": 32, "select": "last"} if recipe == "textcnn" else {}
    dev = TRAIN[0][200:300], TRAIN[1][200:300]
    model = fenlei.train(rows, recipe, dev=dev, settings=settings, threads=1)
    assert model.predict(DISPUTED) == [heavy] * 3
