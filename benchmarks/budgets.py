"""`auto` under a time budget: what it chose, its accuracy, and how much of the budget it took.

    python benchmarks/budgets.py SET_DIR... --minutes 5 --threads 2

Results go to `results/budgets.jsonl` as they end; those already there are skipped unless `--again`
is given.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from measure import FENLEI, read_results, record, run


def train(folder: Path, threads: int, *flags: object) -> tuple[dict[str, Any], dict[str, Any]]:
    with tempfile.TemporaryDirectory() as work:
        out = Path(work, "model")
        flags = (*flags, "--threads", threads, "--out", out)
        usage = run(*FENLEI, "train", folder, *flags, threads=threads)
        manifest = json.loads((out / "fenlei.json").read_bytes())
    score = manifest["scores"].get("test", {}).get("micro_f1")
    return {"score": score, "seconds": usage.seconds, "peak_mb": usage.peak_mb}, manifest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--minutes", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    for folder in arguments.sets:
        key = {"set": folder.name, "minutes": arguments.minutes, "threads": arguments.threads}
        if arguments.again or not any(
            key.items() <= old.items() for old in read_results("budgets")
        ):
            ngram, _ = train(folder, arguments.threads, "--model", "ngram")
            auto, manifest = train(folder, arguments.threads, "--time-budget", f"{key['minutes']}m")
            figures = auto | {"ngram_score": ngram["score"], "trials": manifest["trials"]}
            record("budgets", key, figures)


if __name__ == "__main__":
    main()
