"""Pretrained recipes beside a plain transformers loop, on one thread.

    python benchmarks/pretrained.py SET_DIR --models plain,bert,bc-capsnet,ernie-rcnn

Results go to `results/pretrained.jsonl` as they end; those already there are skipped unless
`--again` is given.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from measure import is_recorded, record, run
from models import fit_recipe
from rivals import read

PLAIN = (sys.executable, Path(__file__).with_name("plain_bert.py"))


def sample(folder: Path, rows: int, work: Path) -> Path:
    """A seeded sample of `rows` training rows, as many test rows and a quarter as many dev."""
    splits, rng = read(folder), np.random.default_rng(0)
    for name, count in (("train", rows), ("dev", rows // 4), ("test", rows)):
        data = getattr(splits, name)
        data = data.take(rng.permutation(len(data))[:count])
        pairs = zip(data.texts, data.labels, strict=True)
        lines = [json.dumps({"text": text, "label": label}) + "\n" for text, label in pairs]
        (work / f"{name}.jsonl").write_text("".join(lines))
    return work


def measure(
    name: str, folder: Path, encoder: str, epochs: int, out: Path, timed: bool
) -> dict[str, Any]:
    if name == "plain":
        usage = run(*PLAIN, "fit", encoder, folder, epochs)
        return json.loads(usage.stdout) | {"peak_mb": usage.peak_mb}
    figures = fit_recipe(name, folder, out, "--encoder", encoder)
    manifest = json.loads((out / "fenlei.json").read_bytes())
    if not timed:
        return {"accuracy": figures["accuracy"], "epochs": len(manifest["history"])}
    return figures | {
        "epochs": len(manifest["history"]),
        "epoch_seconds": float(np.mean([epoch["seconds"] for epoch in manifest["history"]])),
        "int8": manifest["scorer"]["int8"],
        **json.loads(run(*PLAIN, "race", encoder, folder, out).stdout),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--models", default="plain,bert,bc-capsnet,ernie-rcnn")
    parser.add_argument("--encoder", default="google-bert/bert-base-chinese")
    parser.add_argument(
        "--epochs", type=int, default=2, help="of the plain loop: match the recipes'"
    )
    parser.add_argument("--rows", type=int, help="train on a sample of this many")
    parser.add_argument("--untimed", action="store_true", help="on a busy machine: accuracy only")
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    title = arguments.set.resolve().name + (f", {arguments.rows:,} rows" if arguments.rows else "")
    for name in arguments.models.split(","):
        key = {"set": title, "model": name, "encoder": arguments.encoder}
        if arguments.again or not is_recorded("pretrained", key):
            with tempfile.TemporaryDirectory() as work:
                folder = arguments.set
                if arguments.rows:
                    folder = sample(folder, arguments.rows, Path(work))
                figures = measure(
                    name,
                    folder,
                    arguments.encoder,
                    arguments.epochs,
                    Path(work, "m"),
                    not arguments.untimed,
                )
                record("pretrained", key, figures)


if __name__ == "__main__":
    main()
