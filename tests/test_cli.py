import json
import os
import shlex
import subprocess
import sys

import pytest
from corpus import ROWS, as_csv, tsv, write

from fenlei import extras


def test_train_ends_with_scores_and_a_command_that_runs(cli):
    trained = cli("train", "sample", "--out", "my model")
    assert "accuracy" in trained.out and "weakest on test" in trained.out
    assert "model-labelled" in trained.err
    predicted = cli(*shlex.split(trained.out.splitlines()[-1])[1:])
    assert predicted.out.startswith("体育\t")
    scores = json.loads(cli("evaluate", "my model", "sample", "--json").out)
    assert f"{scores['accuracy']:.2%}" in trained.out
    assert f"{scores['accuracy']:.2%}" in cli("evaluate", "my model", "sample").out
    assert scores["rows"] == sum(map(sum, scores["confusion"])) == 120
    assert {"macro_precision", "macro_recall", "macro_f1", "micro_f1", "ece"} < set(scores)


def test_predict_json_has_a_line_per_record(cli, ngram_folder):
    stdin = "主队夺冠,球迷欢呼\n\n股市\u2028大涨,基金获利\n".encode()
    out = cli("predict", ngram_folder, "--input", "-", "--json", "--top-k", 2, stdin=stdin).out
    answers = [json.loads(line) for line in out.splitlines()]
    assert [answer["label"] for answer in answers] == ["体育", None, "财经"]
    assert answers[0]["top"][0] == {"label": "体育", "score": answers[0]["score"]}
    assert len(answers[0]["top"]) == 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "主队夺冠,球迷欢呼\n股市大涨,基金获利\n"),
        ("a.csv", "text\n主队夺冠,球迷欢呼\n股市大涨,基金获利\n"),
        ("a.csv", 'id,标题\n1,"主队夺冠,球迷欢呼"\n2,"股市大涨,基金获利"\n'),
        ("a.txt", "主队夺冠,球迷欢呼\t7\n股市大涨,基金获利\t0\n"),
        ("a.jsonl", '"主队夺冠,球迷欢呼"\n{"text": "股市大涨,基金获利"}\n'),
    ],
)
def test_predict_finds_the_whole_text(cli, ngram_folder, tmp_path, name, content):
    out = cli("predict", ngram_folder, "--input", write(tmp_path / name, content)).out
    assert [line.split("\t")[::2] for line in out.splitlines()] == [
        ["体育", "主队夺冠,球迷欢呼"],
        ["财经", "股市大涨,基金获利"],
    ]


def test_predict_reads_the_columns_that_training_did(cli, tmp_path):
    write(tmp_path / "a.csv", as_csv([("稿件", "label", "text"), *((*row, "无") for row in ROWS)]))
    cli("train", "a.csv", "--text-column", "稿件", "--model", "ngram", "--out", "m")
    assert cli("predict", "m", "--input", "a.csv").out.splitlines()[0].endswith(ROWS[0][0])


def test_set_wins_over_config(cli, tmp_path):
    write(tmp_path / "c.toml", "bayes = 0.5\n[training]\nc = 2\n")
    flags = ("--model", "ngram", "--config", "c.toml", "--set", "c=3", "--set", "char_ngrams=1,3")
    cli("train", "sample", "--out", "m", *flags)
    settings = json.loads((tmp_path / "m" / "fenlei.json").read_bytes())["settings"]
    assert settings["training"].items() >= {"c": 3, "bayes": 0.5}.items()
    assert settings["text"]["char_ngrams"] == [1, 3]


def test_listings(cli):
    assert {"ngram", "textcnn"} <= {row["name"] for row in json.loads(cli("models", "--json").out)}
    assert "Kim 2014" in cli("models").out
    assert "Filters per width" in cli("models", "textcnn").out
    assert "thucnews-titles" in cli("datasets", "list").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("missing.csv", ["missing.csv", "No such file"]),
        ("one.tsv", ["one.tsv", "one class"]),
        ("ids.tsv", ["ids.tsv", "look like ids"]),
        ("one.tsv --label-column lable", ["'lable'", "Did you mean 'label'"]),
        ("one.tsv --encoding klingon", ["klingon"]),
        ("sample --dev ids.tsv", ["ids.tsv", "shares no label"]),
        ("sample --model textcn", ["Did you mean 'textcnn'"]),
        ("sample --model textcnn --set epoch=3", ["Did you mean 'epochs'"]),
        ("sample --model textcnn --set filters=0", ["conv.filters = '0'"]),
        ("sample --model textcnn --set learning_rate=nan", ["learning_rate"]),
        ("sample --model ccnn-2se-matt --set heads=5", ["5 heads do not divide"]),
        ("sample --model capsule-a --set rounds=0", ["capsules.rounds"]),
        ("sample --model ccnn --set filters=8", ["conv.filters, conv2.filters"]),
        ("sample --model ngram --vectors one.tsv", ["no use for --vectors"]),
        ("sample --set c", ["KEY=VALUE"]),
        ("sample --config one.tsv", ["one.tsv", "line 1", "TOML"]),
        ("sample --device tpu", ["tpu"]),
        ("sample --seed -1", ["seed"]),
        ("sample --out one.tsv", ["is a file"]),
        ("sample --out one.tsv/m", ["cannot be written"]),
        ("sample --out .", ["current folder"]),
    ],
)
def test_train_refuses_mistakes_and_writes_nothing(cli, tmp_path, arguments, words):
    one = write(tmp_path / "one.tsv", tsv([("text", "label"), ("涨", "a"), ("跌", "a")]))
    ids = write(tmp_path / "ids.tsv", tsv((text, n) for n, (text, _) in enumerate(ROWS)))
    assert cli("train", "--out", "m", *arguments.split()).refused(*words)
    assert sorted(tmp_path.iterdir()) == [ids, one]


def test_other_commands_refuse_mistakes(cli, ngram_folder):
    assert cli("predict", "nowhere", "涨").refused("nowhere", "not found")
    assert cli("predict", ngram_folder).refused("--input")
    assert cli("predict", ngram_folder, "涨", "--min-score", 90).refused("0 to 1")
    assert cli("predict", ngram_folder, "涨", "--top-k", 0).refused("at least 1")
    assert cli("predict", ngram_folder, "涨", "--output", "a.doc").refused("a.doc", ".csv")
    assert cli("embed", ngram_folder, "--input", "-", "--output", "a.npy").refused("textcnn")


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    assert cli("train", "sample", "--model", "textcnn", "--out", "m").refused('install ".[train]"')


def test_prediction_in_the_c_locale_imports_nothing_heavy(textcnn_folder):
    command = [sys.executable, "-X", "importtime", "-m", "fenlei", "predict", textcnn_folder]
    ended = subprocess.run(
        [*command, "主队加时赛夺冠"],
        capture_output=True,
        env=os.environ | {"LC_ALL": "C"},
        check=True,
    )
    assert ended.stdout.decode().startswith("体育")
    imported = {line.split("|")[-1].strip() for line in ended.stderr.decode().splitlines()}
    assert "onnxruntime" in imported and not imported & {"torch", "sklearn", "scipy"}


def test_plain_lines_are_never_taken_for_a_title_and_a_header(cli, ngram_folder):
    lines = ["主队夺冠", "问题,出在防守", "股市大涨", "基金获利,散户入场", "新机发布"]
    out = cli("predict", ngram_folder, "--input", "-", stdin="\n".join(lines).encode()).out
    assert [line.split("\t")[2] for line in out.splitlines()] == lines
