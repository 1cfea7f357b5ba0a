"""What can be known of an encoder, and fetched, before it is loaded."""

import errno
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import GatedRepoError

_REACH_SECONDS = 6
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_DISK_FULL = ("No space left on device", "not enough space on the disk")
_FETCH = "import sys, fenlei.hub.encoders as e; e.load_encoder(sys.argv[1])"


def reaching_error(name: str) -> Exception | None:
    """One short try, as the hub's client would retry for minutes. A cached copy still serves."""
    try:
        url = huggingface_hub.hf_hub_url(name, "config.json")
        huggingface_hub.get_hf_file_metadata(url, timeout=_REACH_SECONDS)
    except Exception as error:  # the errors of its HTTP client, which differs between versions
        return error
    return None


def locate(name: str) -> tuple[bool, Exception | None, dict[str, Any]]:
    """Whether it is a folder; why the hub is out of reach, if so; and how to load it."""
    is_folder = Path(name).is_dir()
    unreachable = None if is_folder else reaching_error(name)
    source = {"local_files_only": is_folder or bool(unreachable), "trust_remote_code": False}
    return is_folder, unreachable, source


def explain_fetching(name: str, error: BaseException) -> tuple[str, str]:
    """Why `name` did not come, and what may bring it."""
    causes = list(_causes(error))
    answers = (getattr(getattr(one, "response", None), "status_code", None) for one in causes)
    status = next(filter(None, answers), None)
    token = "set HF_TOKEN to the token of an account that may read it"
    if any(isinstance(one, GatedRepoError) for one in causes):
        return (
            f"it is gated, and the hub answered {status}",
            f"Ask for access on the hub's page for {name}, and {token}",
        )
    if any(_is_disk_full(one) for one in causes):
        return (
            f"the disk of {huggingface_hub.constants.HF_HUB_CACHE} is full",
            "Free some space there, or set HF_HOME to a folder on another disk",
        )
    mirror = "HF_ENDPOINT to a mirror such as https://hf-mirror.com"
    if status in (401, 403, 404):
        return (
            f"no such folder, and the hub answered {status}",
            f"Check its name. If it is private, {token}. If the hub is blocked, set {mirror}",
        )
    reason = type(error).__name__ if _is_the_clients(error) else first_line(error)
    reason = f"the hub answered {status}" if status else reason
    return f"no such folder, and {reason}", f"Set {mirror}"


def is_fetching_error(error: BaseException) -> bool:
    """Whether the network or the disk is to blame, and not what the files hold."""
    return any(
        isinstance(one, OSError) or _is_disk_full(one) or type(one).__module__.startswith("http")
        for one in _causes(error)
    )


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def _is_the_clients(error: BaseException) -> bool:
    return type(error).__module__.startswith(("huggingface_hub", "http"))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _is_disk_full(error: BaseException) -> bool:
    """The hub's native downloader has only the system's words for it."""
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return is_full or any(words in str(error) for words in _DISK_FULL)


def fetch_within(name: str, seconds: float) -> str | None:
    """Why the encoder is not on this machine after so long, with a remedy; None if it is.

    The download has a process of its own, since nothing else can stop one.
    """
    if any(_local(name, file) for file in _WEIGHT_FILES) or Path(name).is_dir():
        return None
    if error := reaching_error(name):
        return ". ".join(explain_fetching(name, error))
    try:
        subprocess.run([sys.executable, "-c", _FETCH, name], capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return f"its download took more than {seconds:.0f} s. Set HF_ENDPOINT to a nearer mirror"
    return None  # any other failure is met again, with its message, on loading


def layer_weights(name: str) -> int | None:
    """The weights in its layers, if its configuration is on this machine and says."""
    try:
        config = json.loads(Path(_local(name, "config.json") or "").read_bytes())
        return 12 * config["hidden_size"] ** 2 * config["num_hidden_layers"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _local(name: str, file: str) -> str | None:
    if Path(name).is_dir():
        return str(Path(name, file))
    try:
        found = huggingface_hub.try_to_load_from_cache(name, file)
    except ValueError:  # no hub name, but a folder that is missing
        return None
    return found if isinstance(found, str) else None
