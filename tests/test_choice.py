"""`top_k`, `min_score` and `threshold`, at each way in."""

import csv
import json

import pyarrow as pa
import pytest
from corpus import write
from services import service
from test_multilabel import task

import fenlei

TEXTS = ["今天足球股票", "今天3号", ""]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("choice") / "model"
    fenlei.train(task(200, 0), "ngram", home)
    return home


@pytest.fixture(scope="module")
def multi(folder):
    return fenlei.load(folder)


def test_a_threshold_replaces_the_models_own_and_min_score_only_raises_it(multi):
    usual, best = multi.predict(TEXTS), multi.answers(TEXTS)[1].top[0]
    assert usual[1] == [] and multi.predict(TEXTS, min_score=best[1]) == usual
    assert multi.predict(TEXTS, threshold=best[1])[1] == [best[0]]
    assert list(map(len, multi.predict(TEXTS, threshold=0))) == [3, 3, 0]
    assert multi.predict(TEXTS, threshold=1) == [[], [], []]
    assert multi.predict(TEXTS, threshold=0, min_score=0.5) == usual


def test_every_way_in_takes_a_threshold(multi, folder, cli, tmp_path):
    wanted = multi.predict(TEXTS, threshold=0)
    source = write(tmp_path / "in.jsonl", "\n".join(json.dumps({"text": one}) for one in TEXTS))
    fenlei.predict_file(multi, source, tmp_path / "out.jsonl", threshold=0)
    with service(multi) as client:
        served = client.post("/v1/predict", json={"texts": TEXTS, "threshold": 0}).json()
    for answers in (
        served["answers"],
        map(vars, multi.answers(TEXTS, threshold=0)),
        map(vars, multi.decide(*multi.logits(TEXTS), threshold=0)),
        fenlei.BatchPredictor(multi, threshold=0)(pa.table({"text": TEXTS})).to_pylist(),
        map(json.loads, (tmp_path / "out.jsonl").read_text("utf-8").splitlines()),
        map(json.loads, cli("predict", folder, *TEXTS, "--threshold=0", "--json").out.splitlines()),
    ):
        assert [answer["labels"] for answer in answers] == wanted


def test_a_threshold_that_cannot_apply_is_refused(ngram, ngram_folder, folder, cli):
    with pytest.raises(fenlei.FenleiError, match="`min_score=`"):
        ngram.predict(TEXTS, threshold=0.3)
    with pytest.raises(fenlei.FenleiError, match="`min_score=`"):
        fenlei.BatchPredictor(ngram, threshold=0.3)
    assert cli("predict", ngram_folder, "涨", "--threshold", 0.3).refused("--min-score")
    assert cli("predict", folder, "涨", "--threshold", 30).refused("--threshold", "0 to 1")
    with service(ngram) as client:
        reply = client.post("/v1/predict", json={"texts": TEXTS, "threshold": 0.3})
    assert reply.status_code == 422 and "min_score" in reply.json()["error"]


def test_the_best_candidate_is_named_though_it_is_not_given(multi, folder, cli, tmp_path):
    (best, high), (second, low) = multi.answers(TEXTS, top_k=2)[1].top
    lines = [
        line.split("\t") for line in cli("predict", folder, *TEXTS, "--top-k=2").out.split("\n")
    ]
    assert len(lines[0]) == 5
    assert lines[1] == ["", f"{high:.4f}", second, f"{low:.4f}", best, f"{high:.4f}", TEXTS[1]]
    cli("predict", folder, *TEXTS, "--top-k=2", "--output=out.tsv")
    with (tmp_path / "out.tsv").open(encoding="utf-8") as file:
        header, _, row, unread = csv.reader(file, delimiter="\t")
    assert header == ["text", "labels", "score", "label_2", "score_2", "best_label"]
    assert (row[1], row[3], row[5], unread[5]) == ("", second, best, "")
