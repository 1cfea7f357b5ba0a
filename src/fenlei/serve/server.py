"""Running the service: its socket, its worker processes, and how it stops."""

import os
import signal
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from fenlei.errors import warn
from fenlei.inference.model import Model, load
from fenlei.progress import Progress
from fenlei.serve.app import create_app
from fenlei.serve.metrics import SHARED_FOLDER
from fenlei.web.admission import KEY_VARIABLE, given_key
from fenlei.web.limits import Limits
from fenlei.web.listening import config, is_private, listen, url_of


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
    with listen(*address) as listener:
        if not given_key() and not is_private(listener):
            warn(
                f"Listening on {address[0]} without a key, so anyone who can reach this machine "
                f"can use the model. Set {KEY_VARIABLE} in the environment."
            )
        # Uvicorn raises the signal again once it has stopped in good order.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            progress.note(f"Serving {model.manifest.recipe} at {url_of(listener)} until Ctrl-C")
            if workers == 1:
                uvicorn.Server(config(_app(model, limits))).run([listener])
                return
            del model
            factory = partial(_worker_app, folder.resolve(), threads, limits)
            with tempfile.TemporaryDirectory() as os.environ[SHARED_FOLDER]:
                Multiprocess(config(factory, factory=True, workers=workers), [listener]).run()


def _app(model: Model, limits: Limits) -> FastAPI:
    return create_app(model, limits, given_key())


def _worker_app(folder: Path, threads: int | None, limits: Limits) -> FastAPI:
    return _app(load(folder, threads=threads), limits)
