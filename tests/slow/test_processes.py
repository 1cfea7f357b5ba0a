"""Two processes on this machine's processors, over gloo on the loopback interface."""

import os
import pickle
import socket
import subprocess
import sys
import time
from pathlib import Path

import launched
import numpy as np
import psutil
import pytest
from corpus import TEST
from encoders import make_encoder

import fenlei

PYTHON = [sys.executable, "-m"]
LOOPBACK = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
VARIABLES = os.environ | {
    "GLOO_SOCKET_IFNAME": LOOPBACK,
    "CUDA_VISIBLE_DEVICES": "",
    "HF_HUB_OFFLINE": "1",
    "OMP_NUM_THREADS": "1",
    "PYTHONPATH": str(Path(__file__).parents[1]),
}
TRAIN = ["train", "sample", "--model", "textcnn", "--out", "m", "--set", "dim=16"]
SECONDS = 1800


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as one:
        return one.getsockname()[1]


def torchrun():
    where = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    return [*PYTHON, "torch.distributed.run", "--nproc-per-node=2", *where]


def accelerate():
    """Without `--multi_gpu`, which needs no GPU, it starts one process."""
    where = ["--main_process_ip=127.0.0.1", f"--main_process_port={free_port()}"]
    return [*PYTHON, "accelerate.commands.launch", "--multi_gpu", "--num_processes=2", *where]


def start(command, folder, **variables):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=folder, env=VARIABLES | variables, **pipes)


def finish(process):
    try:
        return process.communicate(timeout=SECONDS)
    except BaseException:
        for one in [*psutil.Process(process.pid).children(recursive=True), process]:
            one.kill()
        raise


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("launch")


@pytest.fixture(scope="module")
def results(folder):
    """Of the first process, the second, and one alone. They share no working folder."""
    still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    script = [launched.__file__, make_encoder(folder / "encoder", **still)]
    for name in ("0", "1", "alone/0"):
        (folder / name).mkdir(parents=True)
    in_own_folder = ["--no-python", "sh", "-c", 'cd $RANK && exec "$@"', "sh", sys.executable]
    for command, place in (([*torchrun(), *in_own_folder], "."), ([sys.executable], "alone/0")):
        process = start([*command, *script], folder / place)
        errors = finish(process)[1]
        assert process.returncode == 0, errors
    return [pickle.loads((folder / f"{n}.pickle").read_bytes()) for n in ("0", "1", "alone/0")]


def assert_alike(model, other):
    np.testing.assert_allclose(model.logits(TEST[0])[0], other.logits(TEST[0])[0], atol=1e-3)
    for key in ("train_loss", "dev_loss"):
        curves = ([epoch[key] for epoch in one.manifest.history] for one in (model, other))
        np.testing.assert_allclose(*curves, atol=1e-4)


@pytest.mark.parametrize("name", launched.RUNS)
def test_two_processes_learn_what_one_does_from_half_the_rows_each(results, name):
    (first, rows), (second, others), (alone, all_rows) = (one[f"exact {name}"] for one in results)
    assert (rows, others, all_rows) == (3 * 51, 3 * 51, 3 * 101)
    assert first.bundle.files == second.bundle.files
    assert_alike(first, alone)


def test_they_stop_early_where_one_does(results):
    first, _, alone = (one["early"] for one in results)
    assert len(first.manifest.history) < 30
    assert_alike(first, alone)


def test_only_the_first_writes_and_all_are_given_the_model(results, folder):
    assert not list((folder / "1").iterdir())
    files = [one["ngram"].bundle.files for one in results]
    assert files == [dict(fenlei.load(folder / "0/ngram").bundle.files)] * 3


@pytest.mark.parametrize("name", launched.RUNS)
def test_one_failing_stops_both_and_they_resume_to_the_unbroken_model(results, name):
    for one in results[:2]:
        assert one[f"failed {name}"].startswith("Process 1 failed: The device ran out of memory")
        assert one[f"resumed {name}"].bundle.files == one[f"unbroken {name}"].bundle.files


def test_one_process_resumes_what_two_began(results, folder):
    assert all("ran out of memory" in one["first failed"] for one in results[:2])
    still = launched.NO_DROPOUT["textcnn"]
    resumed = launched.train("textcnn", folder / "0/left", resume=True, **still)
    assert_alike(resumed, results[2]["exact textcnn"][0])


def test_auto_shares_its_networks_by_the_first_ones_clock(results):
    first, second = (one["auto"].manifest for one in results[:2])
    assert first == second
    assert next(one for one in first.trials if one.name == "fast").score


@pytest.mark.parametrize(
    ("scene", "words"),
    [
        ("no file", "nowhere.csv"),
        ("other seeds", "different data or options"),
        ("distill", "without torchrun"),
    ],
)
def test_a_refusal_reaches_both(results, scene, words):
    assert all(words in one[scene] for one in results[:2])


def test_the_command_outlives_a_killed_process_by_resuming(tmp_path):
    """The first launch has no launcher that would end the survivor, as on another machine."""
    command = [*PYTHON, "fenlei", *TRAIN, "--set", "epochs=40", "--set", "patience=40"]
    where = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "WORLD_SIZE": "2"}
    first, second = (start(command, tmp_path, RANK=n, LOCAL_RANK=n, **where) for n in "01")
    until = time.monotonic() + SECONDS
    while not (tmp_path / "m.checkpoint").exists() and first.poll() is None:
        if time.monotonic() > until:
            break
        time.sleep(0.02)
    second.kill()
    finish(second)
    errors = finish(first)[1]
    assert first.returncode == 2 and "lost touch" in errors and "Traceback" not in errors, errors

    process = start([*accelerate(), *command[1:], "--resume"], tmp_path)
    shown, errors = finish(process)
    assert process.returncode == 0, errors
    once = ("Resumed from", "2 processes share each batch", "Epoch 40 of", "Saved textcnn")
    assert [(shown + errors).count(words) for words in once] == [1] * 4
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
    assert fenlei.load(tmp_path / "m").predict(["主队加时赛逆转夺冠"]) == ["体育"]
