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

PLAIN = (sys.executable, Path(__file__).with_name("plain_bert.py"))


def measure(name: str, folder: Path, encoder: str, epochs: int, out: Path) -> dict[str, Any]:
    if name == "plain":
        usage = run(*PLAIN, "fit", encoder, folder, epochs)
        return json.loads(usage.stdout) | {"peak_mb": usage.peak_mb}
    figures = fit_recipe(name, folder, out, "--encoder", encoder)
    manifest = json.loads((out / "fenlei.json").read_bytes())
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
    parser.add_argument("--epochs", type=int, default=2, help="of the plain loop")
    parser.add_argument("--again", action="store_true")
    arguments = parser.parse_args()
    folder, encoder = arguments.set.resolve(), arguments.encoder
    for name in arguments.models.split(","):
        key = {"set": folder.name, "model": name, "encoder": encoder}
        if arguments.again or not is_recorded("pretrained", key):
            with tempfile.TemporaryDirectory() as work:
                figures = measure(name, folder, encoder, arguments.epochs, Path(work, "m"))
            record("pretrained", key, figures)


if __name__ == "__main__":
    main()
