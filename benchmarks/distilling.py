"""A `bert` teacher on few labels, its students and a cascade, beside fastText, on one thread.

    python benchmarks/distilling.py SET_DIR POOL_SET_DIR --work DIR

The pool is 20,000 training texts of POOL_SET_DIR, without their labels. The teacher and its answers
stay in `--work`, so a second run is short. Results go to `results/distilling.jsonl`.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import rivals
from measure import FENLEI, rates, read_results, record, run, size_mb
from models import fit_rival, race

import fenlei

POOL_TEXTS = 20_000
STUDENTS = {
    "`ngram` student": ("--model", "ngram"),
    "`fast` student": ("--model", "fast"),
    "cascade": ("--cascade",),
}


def write_pool(folder: Path, source: Path, path: Path) -> Path:
    labelled = set(rivals.read(folder).train.texts)
    texts = [text for text in rivals.read(source).train.texts if text not in labelled]
    chosen = np.random.default_rng(0).permutation(len(texts))[:POOL_TEXTS]
    path.write_text("".join(json.dumps({"text": texts[row]}) + "\n" for row in chosen))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("pool_set", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    arguments = parser.parse_args()
    folder, work = arguments.set.resolve(), arguments.work
    teacher, common = work / "teacher", ("--threads", 1, "--slim")
    if not teacher.exists():
        run(*FENLEI, "train", folder, "--model", "bert", "--resume", "--out", teacher, *common)
    pool = write_pool(folder, arguments.pool_set, work / "pool.jsonl")
    earlier = {row["model"]: row for row in read_results("models") if row["set"] == folder.name}
    fasttext, _ = fit_rival(rivals.FASTTEXT, folder, work, earlier.get(rivals.FASTTEXT))
    for name, flags in STUDENTS.items():
        out = work / "student"
        sources = ("--unlabeled", pool, "--data", folder, "--cache", work / "answers")
        usage = run(*FENLEI, "distill", teacher, *sources, *flags, *common, "--out", out, "--json")
        taught, *_, own = json.loads(usage.stdout)["models"]
        figures = {"accuracy": own["score"], "agreement": own["agreement"], "size_mb": size_mb(out)}
        if name == "cascade":
            racers = [fenlei.load(path, threads=1).predict for path in (out, teacher)]
            rate, teacher_rate = rates(racers, rivals.read(folder).test.texts)
            figures |= {"handed_on": own["handed_on"], "rate": rate, "teacher_rate": teacher_rate}
            alone = {"accuracy": taught["score"], "rate": teacher_rate}
            record("distilling", {"set": folder.name, "model": "`bert` teacher"}, alone)
        else:
            figures |= race(fasttext, folder, out)
        record("distilling", {"set": folder.name, "model": name}, figures)


if __name__ == "__main__":
    main()
