"""A short text takes a path of its own, which must give the answers of a batch."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from corpus import TEST
from hypothesis import example, given
from hypothesis import strategies as st

import fenlei
from fenlei.task import Calibration, saved_task
from fenlei.text.dictionary import Dictionary
from fenlei.text.lines import LineNgrams, LineNormalizer, LineTokens, LineWords
from fenlei.text.ngrams import NgramFeaturizer, NgramSpec
from fenlei.text.normalize import Characters, Normalizer
from fenlei.text.tokens import TokenFeaturizer, TokenSpec

OLD_MODELS = Path(__file__).parent / "fixtures" / "format-1"
PARTS = [*"国足胜球隊,１ \u3000\n\0😃𠮷\ud800\uffffé", "ab", "NBA", "a股", "한글", *TEST[0][:9]]
TEXT = st.lists(st.sampled_from(PARTS), max_size=14).map("".join)
NORMALIZER = Normalizer.fit(PARTS[:4] + PARTS[-12:])
LINES = TEXT.map(lambda text: LineNormalizer(NORMALIZER).line(text + "国"))
SAMPLE = NORMALIZER([" ".join(PARTS), "".join(PARTS)])


@given(TEXT)
def test_a_line_is_the_normalised_text(text):
    chunk = NORMALIZER([text])
    wanted = chunk.joined() if NORMALIZER.has_known(chunk)[0] else None
    assert LineNormalizer(NORMALIZER).line(text) == wanted


@pytest.mark.parametrize(
    ("characters", "words"), [((1, 2), ()), ((4,), (1, 2)), ((), (3,)), ((9, 1, 3, 1), (2,))]
)
def test_a_lines_ngrams_are_those_of_its_chunk(characters, words):
    spec = NgramSpec(characters=characters, words=words, length=bool(characters))
    featurizer = NgramFeaturizer.fit(spec, [SAMPLE], 10_000)

    @given(LINES)
    def check(line):
        counts, _ = featurizer(Characters.of(line))
        columns, values = LineNgrams(featurizer).row(line)
        assert (columns.tolist(), values.tolist()) == (counts.col.tolist(), counts.data.tolist())

    check()


def test_a_lines_words_are_those_of_its_chunk():
    dictionary = Dictionary("国 国足 国足胜球 ab nba a股 😃 𠮷国 足ab国 国国国国国国国国 球队")
    words = LineWords(dictionary)
    for _ in range(20):  # the first are read as chunks
        words.longest(" 国 ")

    @given(LINES)
    @example(" 国国国国国国国国国足ab国足胜球𠮷国 a股😃 ")
    def check(line):
        assert words.longest(line).tolist() == dictionary.longest(Characters.of(line))[0].tolist()

    check()


@pytest.mark.parametrize("unit", ["characters", "spaced-words", "chinese-words"])
def test_a_lines_tokens_are_those_of_its_chunk(unit):
    spec = TokenSpec(unit=unit, max_length=12, spelling=3 * (unit != "characters"))
    featurizer = TokenFeaturizer.fit(spec, SAMPLE, 40, 1)

    @given(LINES)
    def check(line):
        sequences, ids = featurizer(Characters.of(line)), LineTokens(featurizer).ids(line)
        assert ids is None if sequences.is_cut[0] else ids[0].tolist() == sequences.ids.tolist()

    check()


def agrees_with_a_batch(model, texts):
    logits, known = model.logits([*texts, *["球"] * 20])
    labels = model.predict([*texts, *["球"] * 20])
    rounding = 0 if model.scorer.is_exact else 1e-4
    for row, text in enumerate(texts):
        alone, glanced = model.logits([text]), model.scorer.glance(text)
        assert alone[1][0] == known[row] == (glanced is not None)
        np.testing.assert_allclose(alone[0][0], logits[row], rtol=0, atol=rounding)
        np.testing.assert_allclose(glanced if known[row] else 0, logits[row], atol=1e-4)
        assert model.predict([text]) == [labels[row]]
    np.testing.assert_allclose(model.logits(texts[:3])[0], logits[:3], rtol=0, atol=rounding)


@given(st.lists(TEXT, min_size=3, max_size=3))
@example(["球" * 400, "球" * 401, "ab " * 133])
def test_one_text_is_answered_as_in_a_batch(model, texts):
    agrees_with_a_batch(model, texts)


@pytest.mark.parametrize("name", ["multilabel", "words", "nested", "blend", "encoder"])
def test_so_it_is_by_every_kind_of_model(name):
    agrees_with_a_batch(fenlei.load(OLD_MODELS / name), [*TEST[0][:30], "", "The team won"])


@pytest.mark.parametrize(
    "calibration",
    [
        {"temperature": 0.4},
        {"noise": 0.1, "offsets": [0, 2, -1], "temperature": 0.01},
        {"hierarchy": "/", "offsets": [0, 2, -1]},
        {"thresholds": [0.5, 0.9, 0.2], "shift": -1},
        {"thresholds": [0.9] * 3, "hierarchy": "/", "ancestor_thresholds": [0.5]},
    ],
)
def test_a_task_decides_one_text_as_it_does_many(calibration):
    task = saved_task(["a/b", "a/c", "d"], Calibration(**calibration))
    logits = np.random.default_rng(0).normal(0, 2, (40, 3)).astype(np.float32)
    known = np.arange(40) > 0
    wanted, scaled = task.predict(logits, known), task.scaled(logits, known)
    assert [task.predict_one(None), *map(task.predict_one, logits[1:])] == wanted
    alone, certainty = zip(*map(task.scaled_one, logits[1:]), strict=True)
    np.testing.assert_allclose(alone, scaled[1:], atol=1e-4)
    np.testing.assert_allclose(certainty, task.certainty(scaled[1:]), atol=1e-5)


FORK = """
import json, os, signal, sys, threading, fenlei
texts = json.loads(sys.argv[1])
models = [fenlei.load(folder, threads=threads) for folder in sys.argv[2:] for threads in (1, 3)]
wanted = [model.predict(texts) for model in models]
for predicts in (True, False):
    if not (child := os.fork()):
        signal.alarm(120)
        threading.Thread(target=signal.pause, daemon=True).start()  # in a lost thread's place
        sys.exit(predicts and [model.predict(texts) for model in models] != wanted)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_predicts_and_ends(textcnn_folder, fast_folder):
    # In CI, ONNX Runtime would leave out by itself the thread that the child would wait for.
    kept = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    command = [sys.executable, "-c", FORK, json.dumps(TEST[0]), textcnn_folder, fast_folder]
    subprocess.run(command, env=kept, check=True)


def test_a_network_takes_the_usable_cores_and_never_spins(textcnn_folder, monkeypatch):
    monkeypatch.setattr("fenlei.inference.runtime.usable_cores", lambda: 3)
    options = fenlei.load(textcnn_folder).scorer._graph._open().get_session_options()
    assert options.intra_op_num_threads == 3
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
