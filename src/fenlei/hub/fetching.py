"""What can be known of an encoder, and fetched, before it is loaded."""

import json
import subprocess
import sys
from pathlib import Path

import huggingface_hub

_REACH_SECONDS = 6
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
_FETCH = "import sys, fenlei.hub.encoders as e; e.load_encoder(sys.argv[1])"


def why_unreachable(name: str) -> str | None:
    """One short try, as the hub's client would retry for minutes. A cached copy still serves."""
    try:
        url = huggingface_hub.hf_hub_url(name, "config.json")
        huggingface_hub.get_hf_file_metadata(url, timeout=_REACH_SECONDS)
    except Exception as error:  # the errors of its HTTP client, which differs between versions
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"the hub answered {status}" if status else type(error).__name__
        return f"no such folder, and {reason}"
    return None


def fetch_within(name: str, seconds: float) -> str | None:
    """Why the encoder is not on this machine after so long; None if it is.

    The download has a process of its own, since nothing else can stop one.
    """
    if any(_local(name, file) for file in _WEIGHT_FILES) or Path(name).is_dir():
        return None
    if reason := why_unreachable(name):
        return reason
    try:
        subprocess.run([sys.executable, "-c", _FETCH, name], capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return f"its download took more than {seconds:.0f} s"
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
