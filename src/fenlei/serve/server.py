"""Running the service: its socket, its worker processes, and how it stops."""

import ipaddress
import os
import signal
import socket
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from fenlei.errors import SettingsError, warn
from fenlei.inference.model import Model, load
from fenlei.progress import Progress
from fenlei.serve.app import create_app
from fenlei.serve.limits import Limits
from fenlei.serve.metrics import SHARED_FOLDER

KEY_VARIABLE = "FENLEI_API_KEY"

# Uvicorn's access log would hold query strings, which can name users' files.
_config = partial(uvicorn.Config, log_level="warning", access_log=False, ws="none")


def serve(
    folder: Path,
    address: tuple[str, int],
    workers: int,
    threads: int | None,
    limits: Limits,
    progress: Progress,
) -> None:
    """Until SIGTERM or Ctrl-C, and then until every accepted request has its reply."""
    threads = threads or (max(1, (os.cpu_count() or 1) // workers) if workers > 1 else None)
    model = load(folder, threads=threads)
    with _listen(*address) as listener:
        host, port = listener.getsockname()[:2]
        if not _key() and not ipaddress.ip_address(host).is_loopback:
            warn(
                f"Listening on {host} without a key, so anyone who can reach this machine can use "
                f"the model. Set {KEY_VARIABLE} in the environment."
            )
        # Uvicorn raises the signal again once it has stopped in good order.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
            progress.note(f"Serving {model.manifest.recipe} at {url} until Ctrl-C")
            if workers == 1:
                uvicorn.Server(_config(_app(model, limits))).run([listener])
                return
            del model
            factory = partial(_worker_app, folder.resolve(), threads, limits)
            with tempfile.TemporaryDirectory() as os.environ[SHARED_FOLDER]:
                Multiprocess(_config(factory, factory=True, workers=workers), [listener]).run()


def _key() -> str | None:
    return os.environ.get(KEY_VARIABLE, "").strip() or None


def _app(model: Model, limits: Limits) -> FastAPI:
    return create_app(model, limits, _key())


def _worker_app(folder: Path, threads: int | None, limits: Limits) -> FastAPI:
    return _app(load(folder, threads=threads), limits)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingsError(
            f"Cannot listen on {host}, port {port}: {cause}. Give another `port=` or `host=`."
        ) from None
    # Connections inherit it. Without uvloop, a reply's body would otherwise wait for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
