"""fenlei: a fast, accurate text classifier, Chinese first."""

import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any

# Otherwise importing ONNX Runtime starts a thread that reports to Microsoft, and a forked child,
# which lacks that thread, waits for it for ever at exit.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# The stub lists the public names. Each is imported at first use, so that prediction starts quickly.
_STUB = Path(__file__).with_suffix(".pyi").read_text("utf-8")
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", _STUB)}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("fenlei")
    if name not in _HOMES:
        raise AttributeError(f"module 'fenlei' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*_HOMES, "__version__"]
