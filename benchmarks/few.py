"""Few labels, with and without a pool of unlabelled texts: accuracy on test, and time.

    python benchmarks/few.py DATA [--only WORDS] [--threads 2] [--again]

DATA holds the sets. A number of labels means the first so many training rows, and no dev file. The
pool never holds dev or test texts, and no model sees its labels. Results go to `results/few.jsonl`.
"""

import argparse
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import rivals
from measure import FENLEI, is_recorded, read_results, record, run
from models import fit_rival, race

TITLES, WORDS = "thucnews-titles", "label-words.tsv"


@dataclass(frozen=True)
class Case:
    set: str
    labels: int | None  # None: the whole set, with its dev file
    pool: str = "none"  # a key of `pool_of`
    has_words: bool = False
    minutes: int = 0  # above 0, the model is `auto`
    is_quick: bool = False  # whether `auto` must answer at fastText's rate

    @property
    def key(self) -> dict[str, Any]:
        return vars(self) | {"model": "auto" if self.minutes else "lexical"}


CASES = [
    Case("toutiao", 0, "the rest", has_words=True),
    *(Case("toutiao", size, pool) for size in (100, 300, 1000) for pool in ("none", "the rest")),
    *(Case(name, 200, pool) for name in (TITLES, "waimai") for pool in ("none", "the rest")),
    Case(f"{TITLES}-2k", None, TITLES),
    *(Case("toutiao", 300, pool) for pool in ("70% one class", "half English", "waimai")),
    Case(TITLES, 200, "a million"),
    Case("fewclue-eprstmt", None, "its own", has_words=True),
    Case("fewclue-iflytek", None, "its own"),
    Case("fewclue-eprstmt", None, "its own", has_words=True, minutes=30),
    Case("fewclue-iflytek", None, "its own", minutes=30),
    Case(f"{TITLES}-2k", None, TITLES, minutes=30, is_quick=True),
]


def pool_of(case: Case, data: Path) -> list[str]:
    train = rivals.read(data / case.set).train
    rest = train.take(range(case.labels or 0, len(train)))
    if case.pool == "the rest":
        return rest.texts
    if case.pool == "70% one class":  # the labels only make the pool lopsided
        is_main = np.array(rest.labels) == rest.labels[0]
        others = np.flatnonzero(~is_main)[: is_main.sum() * 3 // 7]
        return rest.take([*np.flatnonzero(is_main), *others]).texts
    if case.pool == "half English":
        return rest.texts + rivals.read(data / "agnews").train.texts[: len(rest)]
    if case.pool == "a million":  # to show the bound on memory; no set has that many headlines
        return [f"{text} {copy}" for copy in range(9) for text in rest.texts][:1_000_000]
    return rivals.read(data / case.pool).train.texts


def write_rows(path: Path, **columns: Any) -> Path:
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def inputs(case: Case, data: Path, work: Path) -> list[object]:
    folder = data / case.set
    flags: list[object] = ["--labels", folder / WORDS] * case.has_words
    if case.labels is None:
        flags.append(folder)
    elif case.labels:
        rows = rivals.read(folder).train.take(range(case.labels))
        flags.append(write_rows(work / "rows.jsonl", text=rows.texts, label=rows.labels))
    if case.pool == "its own":
        flags += ["--unlabeled", folder / "pool.txt.gz"]
    elif case.pool != "none":
        flags += ["--unlabeled", write_rows(work / "pool.jsonl", text=pool_of(case, data))]
    return flags


def earlier(name: str) -> dict[str, Any] | None:
    """fastText's best settings on a set, if `models.py` has found them."""
    rows = read_results("models")
    return next(
        (row for row in rows if (row["set"], row["model"]) == (name, rivals.FASTTEXT)), None
    )


def measure(case: Case, data: Path, threads: int, work: Path) -> dict[str, Any]:
    folder, out = data / case.set, work / "model"
    flags = [*inputs(case, data, work), "--threads", threads, "--slim", "--out", out]
    flags += ["--time-budget", f"{case.minutes}m"] if case.minutes else ["--model", "lexical"]
    if case.is_quick:
        fasttext, _ = fit_rival(rivals.FASTTEXT, folder, work, earlier(case.set))
        flags += ["--min-rate", round(race(fasttext, folder, fasttext)["rate"])]
    usage = run(*FENLEI, "train", *flags, threads=threads)
    manifest = json.loads((out / "fenlei.json").read_bytes())
    scores = manifest["scores"].get("test")
    scores = scores or json.loads(run(*FENLEI, "evaluate", out, folder, "--json").stdout)
    return (race(fasttext, folder, out) if case.is_quick else {}) | {
        "accuracy": scores["accuracy"],
        "threads": threads,
        "seconds": usage.seconds,
        "peak_mb": usage.peak_mb,
        "pool_rows": manifest["data"]["pool_rows"],
        "trials": manifest["trials"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="cases whose set and model hold these words")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    for case in CASES:
        is_asked = all(w in f"{case.set} {case.key['model']}" for w in arguments.only.split())
        if is_asked and (arguments.again or not is_recorded("few", case.key)):
            with tempfile.TemporaryDirectory() as work:
                figures = measure(case, arguments.data.resolve(), arguments.threads, Path(work))
            record("few", case.key, figures)


if __name__ == "__main__":
    main()
