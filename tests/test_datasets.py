import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from corpus import ROWS, write

from fenlei.data import catalog

# `git hash-object` gives this id for the content.
CONTENT, BLOB_ID = b"hello world\n", "3b18e512dba79e4c8300dd08aeb37f8e728b8dad"


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        _, manner, name = self.path.split("/")
        bodies = {"cut": CONTENT[:5], "wrong": CONTENT.upper()} if name == "train.txt" else {}
        self.send_response(404 if manner == "gone" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(bodies.get(manner, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def get(cli, monkeypatch):
    ids = dict.fromkeys(["class.txt", "train.txt"], BLOB_ID)
    listing = replace(catalog.CATALOG["thucnews-titles"], blob_ids=ids)
    monkeypatch.setitem(catalog.CATALOG, listing.name, listing)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield lambda manner: cli(
            "datasets", "get", listing.name, "--out", "data", "--mirror", f"{url}/{manner}"
        )
        server.shutdown()


def test_a_download_is_kept_and_not_repeated(get, tmp_path):
    assert "fenlei train data" in get("good").out
    assert (tmp_path / "data" / "train.txt").read_bytes() == CONTENT
    assert get("gone").code == 0


@pytest.mark.parametrize(
    ("manner", "cause"), [("cut", "cut off after 5"), ("wrong", "checksum"), ("gone", "404")]
)
def test_a_bad_download_leaves_nothing(get, tmp_path, manner, cause):
    assert get(manner).refused(cause, "--mirror")
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_is_left_alone(get, tmp_path):
    mine = write(tmp_path / "data" / "train.txt", "mine")
    assert get("good").refused("in use")
    assert mine.read_text() == "mine"


def test_the_sample_can_be_copied_out(cli, tmp_path):
    cli("datasets", "get", "sample")
    lines = (tmp_path / "sample-data" / "train.tsv").read_text("utf-8").splitlines()
    assert len(set(lines[1:])) == len(ROWS) == 600
