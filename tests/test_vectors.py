import bz2
import gzip
import json
import lzma

import numpy as np
import pytest
import safetensors.numpy
from corpus import write

import fenlei
from fenlei.data.vectors import read_vectors
from fenlei.progress import SILENT
from fenlei.text.normalize import Normalizer

BODY = "球 1 2 \n\u3000 0 0\n球\u3000迷 3 4\nNBA 5 6\n國 0 0\n国 7 8\nnew york 9 1e-1\n无关 0 0\n"
WANTED = {"球": [1, 2], "球 迷": [3, 4], "nba": [5, 6], "国": [7, 8], "new york": [9, 0.1]}
FILES = {
    "plain.txt": f"8 2\n{BODY}",
    "no-header.vec": BODY,
    "windows.txt": BODY.replace("\n", "\r\n").encode("utf-8-sig"),
    "v.gz": gzip.compress(BODY.encode()),
    "v.bz2": bz2.compress(BODY.encode()),
    "v.xz": lzma.compress(BODY.encode()),
}


def read(path):
    normalizer = Normalizer.fit([])
    return read_vectors(
        path, lambda words: [w in {*WANTED, "缺"} for w in words], normalizer, SILENT
    )


@pytest.mark.parametrize("name", FILES)
def test_only_wanted_words_are_kept(tmp_path, name):
    found = read(write(tmp_path / name, FILES[name]))
    assert found.keys() == WANTED.keys()
    np.testing.assert_allclose([found[word] for word in WANTED], list(WANTED.values()))


def test_a_file_cut_short_warns(tmp_path):
    with pytest.warns(fenlei.FenleiWarning, match="8 of the 900"):
        read(write(tmp_path / "v.txt", f"900 2\n{BODY}"))


def test_training_starts_from_the_vectors_and_reports_coverage(cli, tmp_path):
    write(tmp_path / "v.txt", "球 1 0 0\n股 0 -2 0\n龘 1 1 1\n")
    still = ("--set", "epochs=1", "--set", "embedder_rate=1e-9")
    run = cli("train", "sample", "--model", "textcnn", "--vectors", "v.txt", "--out", "m", *still)
    assert "vectors for 2 of" in run.err
    files = fenlei.load(tmp_path / "m").bundle.files
    table = safetensors.numpy.load(files["weights.safetensors"])["embedder.table.weight"]
    rows = table[[json.loads(files["vocabulary.json"]).index(word) + 1 for word in "球股"]]
    np.testing.assert_allclose(rows / rows[0, 0], [[1, 0, 0], [0, -2, 0]], atol=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no vectors"),
        ("text,label\n", "line 1: is not a word vector"),
        ("球 1 2\n股 1\n", "line 2: has 1 of 2 numbers"),
        ("球 1 2\n股 0.1 0.2 0.3\n", "line 2: has over 2 numbers"),
        ("球 1 2\n股 1 nan\n", "line 2: holds something that is no number"),
        ("龘 1 2\n", "none of the"),
        (b"1 2\n\xe7\x90\x83 \x00\x00\x80?\x00\x00\x00@\n", "holds bytes"),
    ],
)
def test_unreadable_vectors_are_refused_before_training(cli, tmp_path, content, cause):
    write(tmp_path / "v.txt", content)
    run = cli("train", "sample", "--model", "textcnn", "--vectors", "v.txt", "--out", "m")
    assert run.refused("v.txt", cause) and "Epoch" not in run.err
