"""Renaming a model's labels, and noticing when they were edited by hand."""

import json
import shutil
from pathlib import Path

import pytest
from corpus import TEST, TRAIN

import fenlei

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.filterwarnings("ignore:.*(new label|rows):fenlei.FenleiWarning")


def edit(folder, change):
    fields = json.loads((folder / "fenlei.json").read_bytes())
    fields["labels"] = change(fields["labels"])
    (folder / "fenlei.json").write_text(json.dumps(fields))


def test_only_the_names_change_even_in_place(cli, model):
    names = {"体育": "zz=sport", "健康": "财经", "财经": "健康"}
    model.save("m")
    assert cli("rename", "m", *map("=".join, names.items()), "--out", "m").code == 0
    new = fenlei.load("m")
    assert new.predict(TEST[0]) == [names.get(one, one) for one in model.predict(TEST[0])]
    assert new.predict_proba(TEST[0]) == pytest.approx(model.predict_proba(TEST[0]), abs=1e-6)
    assert list(new.manifest.scores["dev"]["per_label"]) == new.labels
    assert "zz=sport" in new.manifest.profile.shares
    assert all(member.manifest.labels == new.labels for member in new.bundle.members())
    assert fenlei.rename(new, "zz=sport=体育").labels[0] == "体育"


@pytest.mark.parametrize("new_label", [False, True])
def test_a_renamed_model_is_scored_and_updated_like_any_other(ngram, tmp_path, new_label):
    def rows(data):
        return data[0], [label.replace("体育", "龙舟") for label in data[1]]

    new = fenlei.rename(ngram, {"体育": "龙舟"}, tmp_path / "m")
    before = fenlei.evaluate(ngram, TEST).accuracy
    assert fenlei.evaluate(new, rows(TEST)).accuracy == before
    texts, labels = rows((TRAIN[0][:30], TRAIN[1][:30]))
    taught = [*texts, "qwerty zxcv"], [*labels, "a" if new_label else "龙舟"]
    updated = fenlei.train(taught, init_from=tmp_path / "m")
    assert fenlei.evaluate(updated, rows(TEST)).accuracy >= before - 0.03


def test_an_ancestors_name_passes_down():
    old = fenlei.load(FIXTURES / "format-2" / "hierarchy")
    new = fenlei.rename(old, {"甲": "A", "甲##体育": "乙##sport"})
    changed = {old: new for old, new in zip(old.labels, new.labels, strict=True) if old != new}
    assert changed == {"甲##体育": "乙##sport", "甲##娱乐": "A##娱乐", "甲##科技": "A##科技"}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["体"], "OLD=NEW"),
        (["体=x"], "no label '体'"),
        (["体育= "], "cannot be called"),
        (["体育=财经"], "to merge"),
        (["体育=a", "体育=b"], "twice"),
    ],
)
def test_impossible_names_are_refused(cli, ngram_folder, names, cause):
    assert cli("rename", ngram_folder, *names, "--out", "m").refused(cause)
    assert not Path("m").exists()


@pytest.mark.parametrize("change", [lambda old: old[::-1], lambda old: ["sport", *old[1:]]])
def test_edited_labels_are_refused(cli, ngram, change):
    ngram.save("m")
    edit(Path("m"), change)
    assert cli("predict", "m", "主队夺冠").refused("edited or reordered", "fenlei rename")


def test_reordered_labels_of_the_first_release_are_noticed(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1" / "ngram", tmp_path / "m")
    edit(folder, lambda old: old[::-1])
    with pytest.warns(fenlei.FenleiWarning, match="edited or reordered"):
        fenlei.load(folder)
