"""Batching, a full queue, workers and stopping. The tests hold the model still; none is timed."""

import asyncio
import json
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from corpus import TEST, write
from services import command, connect, service, until

import fenlei
from fenlei import extras
from fenlei.serve.batcher import Batcher
from fenlei.serve.metrics import Metrics
from fenlei.web import limits


@pytest.fixture
def held(ngram_folder):
    """A model that notes its batches, waits on the text "hold", and fails on "fail"."""
    model = fenlei.load(ngram_folder)
    logits, model.batches, model.go = model.logits, [], threading.Event()

    def noted(texts):
        model.batches.append(texts)
        if "hold" in texts:
            assert model.go.wait(60)
        if "fail" in texts:
            raise RuntimeError
        return logits(texts)

    model.logits = noted
    yield model
    model.go.set()


def together(model, requests):
    async def ask():
        batcher = Batcher(model, 1e9, Metrics())
        model.batches.clear()
        asked = (batcher.score(texts, lambda scored: scored[0].tolist()) for texts in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(ask())


def test_waiting_requests_share_a_batch_and_each_gets_its_own_rows(held, ngram, monkeypatch):
    monkeypatch.setattr("fenlei.serve.batcher._BATCH_SECONDS", 1e9)
    requests = [TEST[0][:3], [], TEST[0][3:4], TEST[0][4:9]]
    assert together(held, requests) == [ngram.logits(texts)[0].tolist() for texts in requests]
    assert held.batches == [TEST[0][:9]]


def test_one_bad_request_does_not_fail_its_batch_mates(held, ngram):
    first, bad, last = together(held, [["主队"], ["fail"], ["股市"]])
    assert isinstance(bad, RuntimeError)
    assert first + last == ngram.logits(["主队", "股市"])[0].tolist()


@pytest.mark.parametrize("bound", ["max_wait", "max_queue", "bytes"])
def test_a_full_queue_says_429_stays_healthy_and_recovers(held, bound, monkeypatch):
    bounds = {"max_wait": {"max_wait": 0}, "max_queue": {"max_queue": 1}, "bytes": {"max_body": 20}}
    if bound == "bytes":
        monkeypatch.setattr(limits, "HELD_BYTES", 20)
    with service(held, **bounds[bound]) as client, ThreadPoolExecutor() as pool:
        accepted = pool.submit(client.post, "/", json={"inputs": "hold"})
        until(lambda: ["hold"] in held.batches)
        refused = client.post("/", json={"inputs": "涨"})
        health, ready = (client.get(path).status_code for path in ("/health", "/ready"))
        held.go.set()
        assert (refused.status_code, health) == (429, 200) and int(refused.headers["Retry-After"])
        assert ready == (503 if bound == "max_wait" else 200)
        assert accepted.result().status_code == 200
        assert (
            client.get("/ready").is_success and client.post("/", json={"inputs": "涨"}).is_success
        )
        assert 'fenlei_requests_total{route="none",status="429"} 1.0' in client.get("/metrics").text


def test_a_file_holds_up_other_files_but_no_texts(held):
    with service(held) as client, ThreadPoolExecutor() as pool:
        first = pool.submit(client.post, "/v1/file", content="hold")
        until(lambda: ["hold"] in held.batches)
        second, text = (
            client.post("/v1/file", content="涨"),
            client.post("/", json={"inputs": "涨"}),
        )
        held.go.set()
        assert [reply.status_code for reply in (first.result(), second, text)] == [200, 429, 200]


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_what_was_accepted_and_no_text_is_logged(ngram_folder, workers):
    body = json.dumps({"inputs": "主队夺冠 private"}).encode()
    head = f"POST / HTTP/1.1\r\nHost: here\r\nExpect: 100-continue\r\nContent-Length: {len(body)}"
    with command(ngram_folder, "--workers", workers, FENLEI_API_KEY="k") as (process, client):
        assert client.base_url.host == "127.0.0.1" and client.get("/metrics").status_code == 401
        client.headers.update({"Authorization": "Bearer k", "Connection": "close"})
        for _ in range(20):
            client.post("/", content=body)
        client.post("/v1/file?name=private", content=b"private\0\xff")
        client.post("/private", json={"inputs": ["private", 1]})
        metrics = client.get("/metrics").text
        children = psutil.Process(process.pid).children()
        with connect(client) as line:
            line.sendall(f"{head}\r\nAuthorization: Bearer k\r\n\r\n".encode())
            assert line.recv(100).startswith(b"HTTP/1.1 100")
            process.terminate()
            with pytest.raises(psutil.TimeoutExpired):
                psutil.Process(process.pid).wait(1.5)
            line.sendall(body)
            assert re.match("HTTP/1.1 200.*体育", line.makefile(encoding="utf-8").read(), re.DOTALL)
        assert (process.wait(60), process.stdout.read()) == (0, "")
    assert 'fenlei_requests_total{route="/",status="200"} 20.0' in metrics
    assert "private" not in metrics and (len(children) >= 2) == (workers == 2)


@pytest.mark.parametrize(("key", "is_warned"), [("", True), ("secret", False)])
def test_listening_beyond_loopback_without_a_key_warns(
    cli, ngram_folder, monkeypatch, key, is_warned
):
    monkeypatch.setenv("FENLEI_API_KEY", key)
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("fenlei.serve.server.listen", lambda *_: socket.socket())  # at 0.0.0.0
    assert ("FENLEI_API_KEY" in cli("serve", ngram_folder, "--host", "0.0.0.0").err) == is_warned


def test_what_stops_it_from_starting(cli, ngram, ngram_folder, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert cli("serve", ngram_folder, "--port", port).refused(f"port {port}", "in use")
    ngram.save("m")
    write(tmp_path / "m/linear.safetensors", b"")
    assert cli("serve", "m", "--workers", 2).refused("damaged")
    monkeypatch.setattr(extras, "find_spec", lambda module: None)
    assert cli("serve", ngram_folder).refused('pip install ".[serve]"')
