"""Prediction on a real Ray, which stays on loopback."""

import json
import shutil
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus import ROWS, as_csv, write
from services import service, until
from test_multilabel import task

import fenlei
from fenlei.prediction.cluster.ray_session import LOCAL, ray_session

TEXTS = [f"{ROWS[n % 600][0][: 4 + n % 17]}{ROWS[n // 600][0]}" for n in range(10_000)]


@pytest.fixture(scope="module")
def ray():
    with ray_session(LOCAL):
        import ray.data

        yield ray


def read(folder):
    return pa.concat_tables(map(pq.read_table, sorted(Path(folder).iterdir()))).to_pydict()


def test_the_command_starts_a_ray_and_python_the_command_http_and_ray_agree(
    cli, tmp_path, fast_folder
):
    rows = list(enumerate(TEXTS))
    write(tmp_path / "in/a.csv", as_csv([("id", "text"), *rows[:9000]]).encode("gb18030"))
    write(tmp_path / "in/b.csv", as_csv([("id", "text"), *rows[9000:]], delimiter=";"))
    write(tmp_path / "in/empty.csv", "")
    outcome = cli("predict", fast_folder, "--input", "in", "--ray", "--output", "out")
    assert "Wrote 10,000 rows" in outcome.err
    parts = read("out")
    assert (parts["id"], parts["text"]) == ([str(number) for number, _ in rows], TEXTS)

    model = fenlei.load(fast_folder)
    printed = cli("predict", fast_folder, "--input", "-", "--json", stdin="\n".join(TEXTS).encode())
    with service(model, max_texts=len(TEXTS)) as client:
        served = [ranked[0] for ranked in client.post("/", json={"inputs": TEXTS}).json()]
    labels, scores = model.predict(TEXTS), model.predict_proba(TEXTS).max(axis=1)
    on_ray = pa.table(parts).to_pylist()
    for answers in (list(map(json.loads, printed.out.splitlines())), served, on_ray):
        assert [answer["label"] for answer in answers] == labels
        np.testing.assert_allclose([one["score"] for one in answers], scores, atol=1e-5, rtol=0)


def test_a_local_ray_listens_on_loopback_and_reports_to_nobody(ray):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    log = Path(ray._private.worker.global_worker.node.get_logs_dir_path(), "dashboard.log")
    until(lambda: "Usage reporting is disabled" in log.read_text())
    assert log.read_text().count("metadata request: Please check proxy URL") == 3


def test_a_worker_killed_midway_loses_and_repeats_no_row(ray, tmp_path, textcnn_folder):
    model = fenlei.load(shutil.copytree(textcnn_folder, tmp_path / "model"))
    ids = list(range(8 * len(TEXTS)))
    pq.write_table(pa.table({"id": ids, "text": TEXTS * 8}), tmp_path / "in.parquet")
    killed = []

    class Killer(fenlei.Progress):
        def task(self, description, total):
            return Steps()

    class Steps:
        def __enter__(self):
            return self.advance

        def __exit__(self, *_):
            pass

        def advance(self, steps):
            if not killed and (written := list(tmp_path.glob(".out.*/part-*"))):
                shutil.rmtree(tmp_path / "model")  # so the new worker cannot be reading it
                children = psutil.Process().children(recursive=True)
                for worker in (one for one in children if "PartWriter" in "".join(one.cmdline())):
                    worker.kill()
                    killed.append(len(written))

    count = fenlei.predict_on_ray(
        model, tmp_path / "in.parquet", tmp_path / "out", progress=Killer()
    )
    parts = read(tmp_path / "out")
    assert killed and killed[0] < len(list((tmp_path / "out").iterdir()))
    assert (count, parts["id"], parts["label"]) == (len(ids), ids, model.predict(TEXTS) * 8)


def test_uneven_json_rows_keep_their_keys(ray, cli, tmp_path, ngram_folder):
    rows = [{"text": "主队夺冠", "label": "?"}, {"text": "", "tags": [1, {"a": None}]}]
    write(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    flags = ("--output", "out", "--format", "jsonl", "--top-k", 2, "--ray")
    assert cli("predict", ngram_folder, "--input", "*.jsonl", *flags).code == 0
    (part,) = (tmp_path / "out").iterdir()
    fenlei.predict_file(ngram_folder, "a.jsonl", "alone.jsonl", top_k=2)
    assert part.read_bytes() == (tmp_path / "alone.jsonl").read_bytes()


def test_a_fault_in_a_later_file_is_one_message_and_leaves_nothing(
    ray, cli, tmp_path, ngram_folder
):
    write(tmp_path / "a.jsonl", '{"text": "涨"}\n')
    write(tmp_path / "b.jsonl", '{"text": "涨"}\n' * 800 + "{broken\n")
    flags = ("--input", "a.jsonl", "b.jsonl", "--output", "out", "--ray")
    assert cli("predict", ngram_folder, *flags).refused("b.jsonl, line 801")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jsonl", "b.jsonl"]


@pytest.mark.parametrize("form", ["numpy", "pyarrow", "pandas"])
def test_the_class_in_a_users_own_map_batches(ray, ngram, form):
    texts = [*TEXTS[:50], None]
    rows = ray.data.from_arrow(pa.table({"title": texts, "label": range(51)})).map_batches(
        fenlei.BatchPredictor,
        fn_constructor_args=[ngram if form == "numpy" else ray.put(ngram), "title"],
        batch_format=form,
        batch_size=25,
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    found = [(row["input_label"], row["label"]) for row in rows.take_all()]
    assert sorted(found) == list(enumerate([*ngram.predict(TEXTS[:50]), None]))


def test_a_threshold_reaches_the_workers(ray, tmp_path):
    model = fenlei.train(task(200, 0), "ngram")
    source = write(tmp_path / "a.txt", "今天3号\n")
    fenlei.predict_on_ray(model, source, tmp_path / "out", threshold=0)
    assert read(tmp_path / "out")["labels"] == model.predict(["今天3号"], threshold=0) != [[]]


def test_unfamiliar_texts_get_no_label_on_the_workers(ray, tmp_path, ngram):
    texts = [ROWS[0][0], "主队夺冠" * 100]
    source = write(tmp_path / "a.txt", "\n".join(texts))
    fenlei.predict_on_ray(ngram, source, tmp_path / "out", min_familiarity=0.01)
    assert read(tmp_path / "out")["label"] == [ngram.predict(texts)[0], None]


def test_long_ids_with_gaps_pass_through_arrow_batches(ray, ngram):
    table = pa.table({"id": [2**60 + 1, None], "text": ["涨", "跌"]})
    rows = ray.data.from_arrow(table).map_batches(
        fenlei.BatchPredictor,
        fn_constructor_args=[ngram],
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=1),
    )
    assert [row["id"] for row in rows.take_all()] == table["id"].to_pylist()
