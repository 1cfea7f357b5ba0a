import csv
import json
import pickle
import tracemalloc

import numpy as np
import pytest
from corpus import TEST, accuracy, as_csv, write

import fenlei

TEXTS = TEST[0]
UNREADABLE = ["", "  ", "\u3000", "😃𠮷", "\ud800"]


def test_it_has_learnt(model):
    assert accuracy(model.predict(TEXTS), TEST[1]) > 0.8


def test_probability_columns_follow_labels(model):
    probabilities = model.predict_proba(TEXTS)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert [model.labels[i] for i in probabilities.argmax(axis=1)] == model.predict(TEXTS)


def test_an_answer_does_not_depend_on_its_batch(model):
    texts = ["涨", *TEXTS[:20], "球" * 500, "", "股" * 70_000]
    alone = np.concatenate([model.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(model.predict_proba(texts * 50), np.tile(alone, (50, 1)), atol=1e-5)


def test_unreadable_texts_abstain_in_place(model):
    texts = [TEXTS[0], *UNREADABLE, TEXTS[1]]
    first, second = model.predict(TEXTS[:2])
    assert model.predict(texts) == [first, *[None] * len(UNREADABLE), second]
    np.testing.assert_allclose(model.predict_proba(UNREADABLE), 1 / 6)
    assert model.answers([""]) == [fenlei.Answer(None, 0.0, [])]


def test_width_case_and_script_do_not_matter(model):
    wide, narrow = model.predict_proba([" ２０１２年　ＮＢＡ球隊奪冠\n", "2012年 nba球队夺冠"])
    np.testing.assert_allclose(wide, narrow, atol=1e-6)


def test_min_score_withholds_doubtful_labels(model):
    scores = model.predict_proba(TEXTS).max(axis=1)
    threshold = float(np.median(scores))
    labels = model.predict(TEXTS, min_score=threshold)
    assert [label is None for label in labels] == list(scores < threshold)
    assert [answer.label for answer in model.answers(TEXTS, min_score=threshold)] == labels


def test_no_texts_give_no_answers(model):
    assert model.predict([]) == []
    assert model.predict_proba([]).shape == (0, 6)


@pytest.mark.parametrize("texts", ["国足", ["国足", None], np.array([["国足"]])])
def test_anything_but_a_list_of_strings_is_refused(ngram, texts):
    with pytest.raises(fenlei.FenleiError, match=r"[Tt]ext"):
        ngram.predict(texts)


def test_a_pickled_model_answers_alike(model):
    copy = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_embedding_a_file(textcnn_folder, tmp_path):
    texts = [*TEXTS, ""] * 10
    source = write(tmp_path / "in.txt", "\n".join(texts) + "\n")
    assert fenlei.embed_file(textcnn_folder, source, tmp_path / "out.npy") == (len(texts), 300)
    vectors = np.load(tmp_path / "out.npy")
    np.testing.assert_allclose(vectors, fenlei.load(textcnn_folder).embed(texts), atol=1e-5)
    assert vectors[0].any() and not vectors[-1].any()


def test_output_keeps_columns_and_disarms_formulas(ngram, tmp_path):
    rows = [("007", "=1+1 主队夺冠", "-3"), ("8", "", "x"), ("9", "股市\n大涨", "@y")]
    source = write(tmp_path / "in.csv", as_csv([("id", "text", "label"), *rows]))
    fenlei.predict_file(ngram, source, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        written = [row[:4] for row in csv.reader(file)]
    assert written == [
        ["\ufeffid", "text", "input_label", "label"],
        ["007", "'=1+1 主队夺冠", "-3", "体育"],
        ["8", "", "x", ""],
        ["9", "股市\n大涨", "'@y", "财经"],
    ]


def test_json_output_keeps_types_and_lines(ngram, tmp_path):
    record = {"id": 7, "text": "主队\u2028夺冠\ud800", "meta": {"a": [1]}}
    source = write(tmp_path / "in.jsonl", json.dumps(record))
    fenlei.predict_file(ngram, source, tmp_path / "out.jsonl", top_k=2)
    (line,) = (tmp_path / "out.jsonl").read_text("utf-8").splitlines()
    assert json.loads(line).items() >= (record | {"label": "体育"}).items()
    assert json.loads(line)["score"] > json.loads(line)["score_2"]


def test_a_failed_run_leaves_the_old_output(ngram, tmp_path):
    source = write(tmp_path / "in.jsonl", '{"text": "涨"}\n' * 9000 + "{\n")
    output = write(tmp_path / "out.csv", "earlier")
    with pytest.raises(fenlei.FenleiError, match="line 9001"):
        fenlei.predict_file(ngram, source, output)
    assert output.read_text() == "earlier"
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_the_file_is_streamed(ngram, tmp_path):
    peaks = []
    for copies in (100, 100, 400):  # the first run pays for imports
        source = write(tmp_path / "in.txt", "\n".join(TEXTS * copies))
        tracemalloc.start()
        fenlei.predict_file(ngram, source, tmp_path / "out.tsv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]
    lines = (tmp_path / "out.tsv").read_text("utf-8").splitlines()[1:]
    assert [line.split("\t")[1] for line in lines] == ngram.predict(TEXTS) * 400
