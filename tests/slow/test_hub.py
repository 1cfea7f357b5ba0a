"""Fetching encoders from a stand-in for the hub, on the loopback interface."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from encoders import make_encoder

import fenlei
from fenlei.zoo.pretrained import ERNIE

# The hub's client reads its address on import, so it needs a process of its own.
CLIENT = """
import errno, json, sys, threading
from unittest.mock import patch

strays, threads = [], []

def stay_here(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        strays.append(arguments[0])
        raise OSError("not the stand-in")

sys.addaudithook(stay_here)
import fenlei
from fenlei.errors import SettingsError
from fenlei.hub.fetching import fetch_within

def train(encoder=None):
    try:
        fenlei.train("sample", "ernie", "m", encoder=encoder, settings={"epochs": 1})
    except SettingsError as error:
        return str(error)

start = threading.Thread.start
with patch.object(threading.Thread, "start", lambda one: (threads.append(one.name), start(one))):
    with patch("transformers.modeling_utils.auto_conversion"):
        found = {name: train(name) for name in sys.argv[1:]} | {"default": train()}
if sys.argv[1:]:
    found["auto"] = fetch_within("some/gated", 60)
    full = OSError(errno.ENOSPC, "No space left on device")
    with patch("huggingface_hub.file_download.http_get", side_effect=full):
        found["full"] = train("some/large")
print(json.dumps(found | {"strays": strays, "threads": threads}))
"""
REFUSED = {"some/gated": (403, "GatedRepo"), "some/private": (401, "RepoNotFound")}


class Hub(BaseHTTPRequestHandler):
    """Every other repository holds the files of `server.folder`."""

    def do_GET(self):
        path = self.path.partition("?")[0].strip("/")
        repository, is_file, rest = path.partition("/resolve/")
        file = self.server.folder / rest.rpartition("/")[2]
        status, code, body = 200, "", b"[]" if "/tree/" in path else b'{"id": "some/model"}'
        if repository in REFUSED:
            status, code = REFUSED[repository]
        elif is_file and file.is_file():
            body = b"junk" if (repository, file.suffix) == ("some/junk", ".bin") else None
            body = body or file.read_bytes()
        elif is_file:
            status, code = 404, "EntryNotFound"
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", "0" * 40)
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def fetch(folder, port, *names, offline="0"):
    variables = {
        "HF_ENDPOINT": f"http://127.0.0.1:{port}",
        "HF_HOME": str(folder / "cache"),
        "HF_HUB_OFFLINE": offline,
        "no_proxy": "127.0.0.1",
    }
    own = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "DISABLE_SAFE"))}
    command = [sys.executable, "-c", CLIENT, *names]
    ended = subprocess.run(
        command, cwd=folder, env=own | variables, capture_output=True, text=True, timeout=1800
    )
    assert ended.returncode == 0, ended.stderr
    return json.loads(ended.stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hub")


@pytest.fixture(scope="module")
def found(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.folder = make_encoder(folder / "served", "ernie-3")
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        try:
            return fetch(folder, hub.server_port, *REFUSED, "some/junk")
        finally:
            hub.shutdown()


def test_ernie_comes_from_the_mirror_as_a_bin_and_nobody_is_asked_to_convert_it(found, folder):
    assert (found["default"], found["strays"]) == (None, [])
    assert not [name for name in found["threads"] if "conversion" in name]
    assert fenlei.load(folder / "m").manifest.settings["encoder"]["name"] == ERNIE


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("some/gated", ["gated", "403", "Ask for access", "HF_TOKEN"]),
        ("auto", ["gated", "HF_TOKEN"]),
        ("full", [f"cache{os.sep}hub is full", "HF_HOME"]),
        ("some/junk", ["cannot serve as an encoder"]),
    ],
)
def test_what_a_mirror_cannot_mend_gets_other_advice(found, case, words):
    assert all(one in found[case] for one in words) and "HF_ENDPOINT" not in found[case]


def test_an_unknown_name_may_be_misspelt_or_private(found):
    assert all(words in found["some/private"] for words in ("401", "Check its name", "HF_TOKEN"))


@pytest.mark.parametrize("offline", ["0", "1"])
def test_an_encoder_that_cannot_be_reached_names_the_ways_out(tmp_path, offline):
    with socket.socket() as mirror:  # bound but not listening, so it refuses
        mirror.bind(("127.0.0.1", 0))
        message = fetch(tmp_path, mirror.getsockname()[1], offline=offline)["default"]
    assert all(word in message for word in (ERNIE, "HF_ENDPOINT", "local folder"))
    assert ("Offline" in message) == (offline == "1")
