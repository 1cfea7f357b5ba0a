"""Exported models, run by the manual's JavaScript on ONNX Runtime's own npm packages."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from corpus import TEST, TRAIN, write
from test_portable import ENGLISH, MODELS

import fenlei

HERE = Path(__file__).parent
MANUAL = (HERE.parents[1] / "docs/exporting.md").read_text("utf-8")
TEXTS = [*TEST[0][:30], *ENGLISH[0][:9], "", " \0", "ＮＢＡ  總決賽🏀 𠮷\ud800", "".join(TEST[0])]
# Between them, they have every part of the networks that train from scratch.
NETWORKS = ["ccnn-se-matt", "gru-att-capsule", "capsule-a", "textrnn", "textrnn-att", "textrcnn"]
NETWORKS += ["transformer", "dpcnn", "fasttext"]
# The manual's lines load the model in the current folder, once for each address they are given.
DRIVER = """
import { readFileSync, writeFileSync } from "node:fs";
const { folders, batches } = JSON.parse(readFileSync("asked.json", "utf8"));
const [, , name] = process.argv;
for (const folder of folders) {
  process.chdir(folder);
  const { classify } = await import(`./${name}.mjs?${encodeURIComponent(folder)}`);
  const answers = [];
  for (const texts of batches) answers.push(...(await classify(texts)));
  writeFileSync(`${name}.json`, JSON.stringify(answers));
}
"""


def network(name):
    """Barely trained: what matters here is its operators."""
    rows = TRAIN[0][:90], TRAIN[1][:90]
    settings = {"epochs": 1, "tokens": "char", "embedding.dim": 16}
    return lambda: fenlei.train(rows, name, settings=settings, threads=1)


def fast(rows, **settings):
    """Whatever dev chose, every text goes on to its network."""
    bundle = fenlei.train(rows, "fast", settings=settings | {"epochs": 2}, threads=1).bundle
    spec = bundle.manifest.scorer.model_copy(update={"threshold": 1.5, "weight": 0.5})
    return fenlei.Model(bundle.amend(scorer=spec), threads=1)


ALL = {
    **MODELS,
    "fast": lambda: fast(TRAIN, tokens="char"),
    "english-fast": lambda: fast(ENGLISH),
    **{name: network(name) for name in NETWORKS},
}


@pytest.fixture(scope="module")
def packages():
    if shutil.which("npm") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("npm is not on PATH")
    subprocess.run(["npm", "install"], cwd=HERE / "node", check=True, timeout=1200)
    return HERE / "node/node_modules"


@pytest.fixture(scope="module")
def exports(packages, tmp_path_factory):
    """The folder that holds them all, and each model's labels and probabilities."""
    root, expected = tmp_path_factory.mktemp("node"), {}
    (root / "node_modules").symlink_to(packages)
    for name, make in ALL.items():
        model = make()
        fenlei.export(model, root / name / "model.onnx")
        expected[root / name] = model.labels, model.predict_proba(["", *TEXTS])
    asked = {"folders": list(map(str, expected)), "batches": [[], [""], TEXTS[:-1], TEXTS[-1:]]}
    write(root / "asked.json", json.dumps(asked))
    write(root / "driver.mjs", DRIVER)
    return root, expected


@pytest.mark.parametrize("package", ["onnxruntime-node", "onnxruntime-web"])
def test_the_manuals_lines_give_the_models_probabilities(exports, package):
    root, expected = exports
    (lines,) = re.findall(r"(?ms)^```js\n(.*?)^```", MANUAL)
    write(root / f"{package}.mjs", lines.replace("onnxruntime-node", package))
    command = ["node", "driver.mjs", package]
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    subprocess.run(
        command, cwd=root, env=quiet, stdout=subprocess.DEVNULL, check=True, timeout=1200
    )
    for folder, (labels, probabilities) in expected.items():
        answers = json.loads((folder / f"{package}.json").read_bytes())
        assert [one["label"] for one in answers[0]] == labels
        scores = [[one["score"] for one in answer] for answer in answers]
        np.testing.assert_allclose(scores, probabilities, atol=1e-4, rtol=0, err_msg=folder.name)
