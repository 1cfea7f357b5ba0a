"""Accuracy, training time, rate, size and memory of recipes, beside fastText and an SVM.

    python benchmarks/models.py SET_DIR... --models ngram,textcnn

Each SET_DIR holds train, dev and test files. All runs on one thread, one thing at a time. Results
go to `results/models.jsonl` as they end; those already there are skipped unless `--again` is given.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import rivals
from measure import FENLEI, read_results, record, run, size_mb

RIVALS = (sys.executable, rivals.__file__)


def race(fasttext: Path, folder: Path, model: Path) -> dict[str, float]:
    return json.loads(run(*RIVALS, "race", fasttext, folder, model).stdout)


def fit_rival(
    rival: str, folder: Path, work: Path, earlier: dict[str, Any] | None
) -> tuple[Path, dict[str, Any]]:
    """The rival at its best settings on dev. An earlier result's choice saves the search."""
    trials = []
    for number, settings in enumerate([earlier["settings"]] if earlier else rivals.GRIDS[rival]):
        file = work / f"{number}.{'bin' if rival == rivals.FASTTEXT else 'pickle'}"
        usage = run(*RIVALS, "fit", rival, folder, json.dumps(settings), file)
        figures = json.loads(usage.stdout) | {"settings": settings, "size_mb": size_mb(file)}
        trials.append((file, figures | {"peak_mb": usage.peak_mb}))
    return max(trials, key=lambda trial: trial[1]["dev_accuracy"])


def fit_recipe(name: str, folder: Path, out: Path, *flags: object) -> dict[str, Any]:
    flags = ("--model", name, "--threads", 1, "--slim", "--out", out, *flags)
    usage = run(*FENLEI, "train", folder, *flags)
    scores = json.loads((out / "fenlei.json").read_bytes())["scores"]
    return {
        "accuracy": scores["test"]["accuracy"],
        "dev_accuracy": scores["dev"]["accuracy"],
        "ece": scores["test"]["ece"],
        "train_seconds": usage.seconds,
        "peak_mb": usage.peak_mb,
        "size_mb": size_mb(out),
        "one_text_seconds": min(run(*FENLEI, "predict", out, "主队夺冠").seconds for _ in range(3)),
    }


def measure_set(folder: Path, names: list[str], again: bool, work: Path) -> None:
    earlier = {row["model"]: row for row in read_results("models") if row["set"] == folder.name}
    due = [name for name in (rivals.FASTTEXT, rivals.SVM, *names) if again or name not in earlier]
    if not due:
        return
    fasttext, baseline = fit_rival(rivals.FASTTEXT, folder, work, earlier.get(rivals.FASTTEXT))
    for name in due:
        if name == rivals.FASTTEXT:
            model, figures = fasttext, baseline
        elif name == rivals.SVM:
            model, figures = fit_rival(name, folder, work, earlier.get(name))
        else:
            model, figures = work / name, fit_recipe(name, folder, work / name)
        beside = race(fasttext, folder, model) | {"fasttext_seconds": baseline["train_seconds"]}
        record("models", {"set": folder.name, "model": name}, figures | beside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--models", default="ngram,textcnn")
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    for folder in arguments.sets:
        with tempfile.TemporaryDirectory() as work:
            measure_set(folder.resolve(), arguments.models.split(","), arguments.again, Path(work))


if __name__ == "__main__":
    main()
