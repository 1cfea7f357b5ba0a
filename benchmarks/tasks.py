"""Explanations, reports, checking, several labels and scale.

    python benchmarks/tasks.py DATA_DIR [--only NAME,...] [--again]

DATA_DIR holds the sets `thucnews-titles`, `toutiao` and `duee`. Results go to
`results/tasks.jsonl` as they end.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from measure import FENLEI, Usage, is_recorded, record, run, size_mb
from rivals import read

import fenlei

Figures = dict[str, str]


def train(data: Path, out: Path, name: str = "ngram") -> Usage:
    return run(*FENLEI, "train", data, "--model", name, "--threads", 1, "--out", out)


def write_rows(path: Path, rows: Iterable[tuple[str, str]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.write("text\tlabel\n")
        file.writelines(f"{text}\t{label}\n" for text, label in rows)
    return path


def faithfulness(model: fenlei.Model, texts: list[str]) -> tuple[float, float, float]:
    """Mean fall in probability without the top span, and without a random one; median time."""
    rng, falls, seconds = np.random.default_rng(0), [], []
    for text in texts:
        started = time.perf_counter()
        found = model.explain(text)
        seconds.append(time.perf_counter() - started)
        if top := next((span for span in found.spans if span.weight > 0), None):
            size = top.end - top.start
            starts = (top.start, *rng.integers(len(text) - size + 1, size=5))
            after = model.predict_proba([text[:start] + text[start + size :] for start in starts])
            falls.append(found.score - after[:, model.labels.index(found.label)])
    return np.mean(falls, axis=0)[0], np.mean(falls, axis=0)[1:].mean(), np.median(seconds)


def explanations(data: Path, work: Path) -> Figures:
    figures = {}
    for name in ("ngram", "textcnn"):
        train(data / "toutiao", work / name, name)
        texts = read(data / "toutiao").test.texts[:1000]
        top, chance, seconds = faithfulness(fenlei.load(work / name, threads=1), texts)
        subject = f"`{name}`, 1,000 `toutiao` headlines"
        fall = f"{top:.3f} against {chance:.3f}: {top / chance:.1f}×"
        figures[f"Fall in probability without the top span, and a random one: {subject}"] = fall
        figures[f"Median time to explain one: {subject}"] = f"{seconds * 1000:.1f} ms"
    return figures


def report(data: Path, work: Path) -> Figures:
    train(data / "thucnews-titles", work / "m")
    command = (*FENLEI, "evaluate", work / "m", data / "thucnews-titles")
    plain, full = run(*command), run(*command, "--report", work / "r.html")
    return {
        "A report on 10,000 headlines, beyond `evaluate` alone": (
            f"{full.seconds - plain.seconds:.1f} s beyond {plain.seconds:.1f} s; "
            f"{size_mb(work / 'r.html')} MB"
        )
    }


def multilabel(data: Path, work: Path) -> Figures:
    figures = {}
    for name in ("ngram", "fast", "textcnn"):
        train(data / "duee", work / name, name)
        scores = fenlei.load(work / name).manifest.scores["test"]
        figures[f"Micro-F1 on `duee`: `{name}`"] = f"{scores['micro_f1'] * 100:.2f}"
    return figures


def suspects(data: Path, work: Path) -> Figures:
    rows, rng = read(data / "toutiao").train, np.random.default_rng(0)
    labels, names = list(rows.labels), sorted(set(rows.labels))
    changed = set(rng.choice(len(rows), len(rows) // 20, replace=False).tolist())
    for row in changed:
        labels[row] = rng.choice([name for name in names if name != labels[row]])
    path = write_rows(work / "changed.tsv", zip(rows.texts, labels, strict=True))
    found = json.loads(run(*FENLEI, "check", path, "--json").stdout)["suspects"][: len(changed)]
    share = sum(suspect["row"] - 1 in changed for suspect in found) / len(changed)
    count = f"{len(changed):,}"
    what = f"With {count} labels of `toutiao` changed, their share of the first {count} suspects"
    return {what: f"{share:.1%}"}


def scale(data: Path, work: Path) -> Figures:
    titles = data / "thucnews-titles"
    base = train(titles, work / "m")
    rows, rng = read(titles).train, np.random.default_rng(0)
    by_label = defaultdict(list)
    for text, label in zip(rows.texts, rows.labels, strict=True):
        by_label[label].append(text)
    spliced = (  # the start of one headline and the end of another
        (first[: len(first) // 2] + texts[other][len(texts[other]) // 2 :], label)
        for label, texts in by_label.items()
        for _ in range(10)
        for first, other in zip(texts, rng.permutation(len(texts)), strict=True)
    )
    large = train(write_rows(work / "large.tsv", spliced), work / "large")
    figure = f"{large.seconds:.0f} s, {large.seconds / base.seconds:.1f}×; {large.peak_mb:,} MB"
    return {"Training `ngram` on ten times the rows (spliced headlines), against once": figure}


TASKS: tuple[Callable[[Path, Path], Figures], ...] = (
    explanations,
    report,
    multilabel,
    suspects,
    scale,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default=",".join(task.__name__ for task in TASKS))
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    for task in TASKS:
        key, is_asked = {"task": task.__name__}, task.__name__ in arguments.only.split(",")
        if is_asked and (arguments.again or not is_recorded("tasks", key)):
            with tempfile.TemporaryDirectory() as work:
                record("tasks", key, {"figures": task(arguments.data, Path(work))})


if __name__ == "__main__":
    main()
