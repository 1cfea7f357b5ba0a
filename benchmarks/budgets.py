"""`auto` under a time budget: what it chose, its accuracy and rate, and the time that it took.

    python benchmarks/budgets.py SET_DIR... --minutes 5 --threads 1 [--min-rate 500]

Results go to `results/budgets.jsonl` as they end; those already there are skipped unless `--again`
is given.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import rivals
from measure import FENLEI, is_recorded, rates, record, run

import fenlei

TIMED_TEXTS = 2000


def train(folder: Path, out: Path, threads: int, *flags: object) -> dict[str, Any]:
    usage = run(
        *FENLEI, "train", folder, *flags, "--threads", threads, "--out", out, threads=threads
    )
    manifest = json.loads((out / "fenlei.json").read_bytes())
    return {
        "score": manifest["scores"].get("test", {}).get("micro_f1"),
        "seconds": usage.seconds,
        "peak_mb": usage.peak_mb,
        "trials": manifest["trials"],
    }


def measure(folder: Path, work: Path, minutes: int, threads: int, min_rate: int) -> dict[str, Any]:
    flags = ["--time-budget", f"{minutes}m", *["--min-rate", min_rate] * bool(min_rate)]
    ngram = train(folder, work / "ngram", threads, "--model", "ngram")
    auto = train(folder, work / "auto", threads, *flags)
    texts = rivals.read(folder).test.texts
    racers = [fenlei.load(work / name, threads=threads).predict for name in ("auto", "ngram")]
    rate, ngram_rate = rates(racers, texts[:: -(-len(texts) // TIMED_TEXTS)])
    return auto | {"rate": rate, "ngram_score": ngram["score"], "ngram_rate": ngram_rate}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--min-rate", type=int, default=0)
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    limits = {name: getattr(arguments, name) for name in ("minutes", "threads", "min_rate")}
    for folder in arguments.sets:
        key = {"set": folder.name} | limits
        if arguments.again or not is_recorded("budgets", key):
            with tempfile.TemporaryDirectory() as work:
                record("budgets", key, measure(folder, Path(work), **limits))


if __name__ == "__main__":
    main()
