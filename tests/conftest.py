import io
import os
import shutil
import sys
from dataclasses import dataclass

import pytest
from corpus import TRAIN
from hypothesis import settings

import fenlei
from fenlei.cli.app import run

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def ngram_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "ngram"
    fenlei.train(TRAIN, "ngram", folder)
    return folder


@pytest.fixture(scope="session")
def textcnn_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "textcnn"
    fenlei.train(TRAIN, "textcnn", folder, settings={"epochs": 6, "dim": 32}, threads=1)
    return folder


@pytest.fixture(scope="session")
def ngram(ngram_folder):
    return fenlei.load(ngram_folder)


@pytest.fixture(scope="session", params=["ngram", "textcnn"])
def model(request):
    return fenlei.load(request.getfixturevalue(f"{request.param}_folder"), threads=1)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    from encoders import make_encoder

    return make_encoder(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """An offline page, which must raise no error, open no alert and ask for nothing outside."""
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
        yield page
    assert faults == []


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def refused(self, *words):
        """Exit 2 with one message that holds these words, and no result."""
        errors = [line for line in self.err.splitlines() if line.startswith("Error:")]
        assert (self.code, self.out, len(errors)) == (2, "", 1), self
        assert all(word in errors[0] for word in words), errors[0]
        return True


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            run([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return call
