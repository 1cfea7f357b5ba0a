"""What was released keeps working, and what it stored still opens."""

import json
import pickle
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from corpus import ROWS, TEST, TRAIN, accuracy
from sklearn.base import clone
from surface import FIXTURES, promised, surface

import fenlei
from fenlei.data.reader import as_splits
from fenlei.evaluation.comparison import Run
from fenlei.experiments.runner import RunStore, fixed_splits
from fenlei.files import write_text
from fenlei.progress import SILENT
from fenlei.tables.options import ReadOptions
from fenlei.zoo.studies import STUDIES

pytestmark = pytest.mark.filterwarnings("error::fenlei.FenleiWarning")


def fixtures(pattern):
    return pytest.mark.parametrize("path", sorted(FIXTURES.glob(pattern)), ids=lambda p: p.stem)


def assert_answers_as_stored(model, path, tolerance=1e-4):
    expected = json.loads(path.with_suffix(".json").read_bytes())
    assert list(model.predict(expected["texts"])) == expected["labels"]
    probabilities = model.predict_proba(expected["texts"])
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=tolerance)


def test_the_public_surface_only_grows():
    today = surface()
    assert promised() - today == set()
    assert today - promised() == set(), "run: python tests/surface.py"


def test_no_package_hides_a_public_name():
    modules = {path.stem for path in Path(fenlei.__file__).parent.iterdir()}
    assert modules.isdisjoint(fenlei.__all__)


@fixtures("format-*/*.json")
def test_released_models_answer_as_they_did(path, tmp_path):
    model = fenlei.load(path.with_suffix(""))
    # In int8, another processor's last bit can tip a rounding.
    tolerance = 0.01 if getattr(model.manifest.scorer, "int8", False) else 1e-4
    assert_answers_as_stored(model, path, tolerance)
    model.save(tmp_path / "copy")
    assert fenlei.load(tmp_path / "copy").manifest == model.manifest


@fixtures("pickles-*/*.pickle")
def test_released_pickles_answer_as_they_did_and_save_whole(path, tmp_path):
    found = pickle.loads(path.read_bytes())
    assert_answers_as_stored(found, path)
    assert_answers_as_stored(pickle.loads(pickle.dumps(found)), path)
    model = getattr(found, "model_", found)
    model.save(tmp_path / "model")
    assert fenlei.load(tmp_path / "model").answers(TEST[0]) == model.answers(TEST[0])
    assert model is found or clone(found).get_params() == found.get_params()


@pytest.mark.parametrize("name", ["textcnn", "continued", "blend"])
def test_released_networks_can_be_trained_further(name):
    start = FIXTURES / "format-1" / name
    with nullcontext() if name == "blend" else pytest.warns(match="may forget"):
        model = fenlei.train(TRAIN, init_from=start, settings={"epochs": 1, "learning_rate": 1e-5})
    before = fenlei.load(start)
    assert model.manifest.recipe == before.manifest.recipe
    assert accuracy(model.predict(TEST[0]), before.predict(TEST[0])) > 0.6


@pytest.mark.parametrize("scale", ["reduced", "full"])
@pytest.mark.parametrize("study", STUDIES)
def test_a_released_studys_folder_is_finished_with_its_own_runs(study, scale, tmp_path):
    stored = json.loads((FIXTURES / "study-runs-1.json").read_bytes())
    stored = {key.split()[2]: stored[key] for key in stored if key.startswith(f"{study} {scale} ")}
    mark = {"encoder": None, "ernie": None, "scale": scale, "settings": {}, "study": study}
    write_text(tmp_path / "out" / "study.json", json.dumps(mark | {"vectors": None}))
    for name, keys in stored.items():
        rows = "".join(f"{text}\t{label}\n" for text, label in ROWS)
        write_text(tmp_path / name / "train.tsv", "text\tlabel\n" + rows)
        splits, test = fixed_splits(as_splits(tmp_path / name, ReadOptions(), SILENT), SILENT)
        store = RunStore(tmp_path / "out" / name, splits)
        for key in keys.split():
            store.put(f"{key}-seed0", Run(0, [0] * len(test), 123.0, 1.0, 1, "", [0.5]))
    findings = fenlei.reproduce(study, tmp_path, tmp_path / "out", scale=scale, seeds=1)
    assert {m.train_seconds for found in findings.sets for m in found.models.values()} == {123}
    assert "begun by release 0.1.0" in " ".join(findings.sets[0].differences)
