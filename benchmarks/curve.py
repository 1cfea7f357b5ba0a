"""Accuracy against the number of labels, beside fastText and an SVM.

    python benchmarks/curve.py SET_DIR...

Each point is the mean of five draws from the training rows, scored on the test split. fenlei gets
the drawn rows and nothing else, but for "lexical + pool", which also gets the texts not drawn, and
at 0 labels the set's `label-words.tsv`. The rivals get the dev split, to choose their settings on.
Results go to `results/curve.jsonl` as they end; those already there are skipped without `--again`.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import rivals
from measure import is_recorded, record

import fenlei
from fenlei.data.dataset import Dataset, Splits

SIZES = (0, 100, 300, 1000, 3000, 16_000)
DRAWS = 5
POOLED = "lexical + pool"
MODELS = (rivals.FASTTEXT, rivals.SVM, "ngram", "lexical", POOLED)


def accuracy(predict: rivals.Predictor, data: Dataset) -> float:
    return float(np.mean(np.array(predict(data.texts)) == data.labels))


def trained(model: str, rows: Dataset, splits: Splits, seed: int) -> rivals.Predictor:
    if model not in rivals.GRIDS:
        return fenlei.train(rows, model, seed=seed, threads=1).predict
    tries = []
    for settings in rivals.GRIDS[model]:
        with tempfile.TemporaryDirectory() as work:
            file = Path(work, "model.bin" if model == rivals.FASTTEXT else "model.pickle")
            rivals.fit(model, rows, settings, file)
            tries.append(rivals.predictor(file, rivals.is_english(rows)))
    return max(tries, key=lambda predict: accuracy(predict, splits.dev))


def measure(model: str, size: int, splits: Splits, words: Path) -> list[float]:
    scores = []
    for seed in range(DRAWS):
        order = np.random.default_rng(seed).permutation(len(splits.train)).tolist()
        rows, rest = splits.train.take(order[:size]), splits.train.take(order[size:]).texts
        if model == POOLED:
            given = {"data": rows} if size else {"labels": words}
            predict = fenlei.train(model="lexical", unlabeled=rest, seed=seed, **given).predict
        else:
            predict = trained(model, rows, splits, seed)
        scores.append(round(accuracy(predict, splits.test), 4))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--models", default=",".join(MODELS))
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", fenlei.FenleiWarning)
    for folder in arguments.sets:
        splits = rivals.read(folder)
        for size in (size for size in SIZES if size <= len(splits.train)):
            for model in arguments.models.split(","):
                key = {"set": folder.resolve().name, "model": model, "labels": size}
                can_run = size < len(splits.train) if model == POOLED else size > 0
                if can_run and (arguments.again or not is_recorded("curve", key)):
                    scores = measure(model, size, splits, folder / "label-words.tsv")
                    record("curve", key, {"accuracy": float(np.mean(scores)), "draws": scores})


if __name__ == "__main__":
    main()
