"""Several processes that answer on one socket, all with one version of the model.

The parent holds the model's files in memory and hands them to each worker through a pipe, so no
worker ever reads the folder. A worker stops when its pipe closes, as it does if the parent dies.
"""

import multiprocessing
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_int
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

import uvicorn
from fastapi import FastAPI

from fenlei.bundle.storage import Bundle
from fenlei.errors import FenleiError
from fenlei.inference.model import Model
from fenlei.serve.versions import Versions
from fenlei.web.listening import config

_SPAWN = multiprocessing.get_context("spawn")
_GONE = "it ended"


@dataclass(frozen=True)
class Plan:
    """What a worker is started with. `make_app` takes a model, and the keyword `number`."""

    make_app: Callable[..., FastAPI]
    listener: socket.socket
    workers: int
    threads: int | None


class Workers:
    def __init__(self, plan: Plan, bundle: Bundle, tell: Callable[[str], None]) -> None:
        self._plan, self._bundle, self._tell = plan, bundle, tell
        self._number = _SPAWN.RawValue(c_int, 0)
        self._pipes: dict[BaseProcess, Connection] = {}

    def fill(self) -> None:
        """Start the workers that are missing. One that fails by itself would only fail again."""
        for process in [process for process in self._pipes if not process.is_alive()]:
            self._tell(f"Worker {process.pid} ended with code {process.exitcode}; starting another")
            self._pipes.pop(process).close()
        new = [self._start() for _ in range(self._plan.workers - len(self._pipes))]
        for process, fault in self._offer(new, self._bundle).items():
            process.join()
            if (process.exitcode or 0) > 0:
                raise FenleiError(f"A worker could not start: {fault}. Try fewer `workers=`.")

    def change(self, bundle: Bundle) -> None:
        """No worker answers with the new model until every one has loaded it."""
        faults = self._offer(list(self._pipes), bundle)
        if not faults:
            self._bundle = bundle
            self._number.value += 1
        self._offer(list(self._pipes), None)
        if faults:
            raise FenleiError(f"A worker could not load it: {next(iter(faults.values()))}.")

    def close(self) -> None:
        """Wait until every accepted request has its reply."""
        self._plan.listener.close()
        for pipe in self._pipes.values():
            pipe.close()
        for process in self._pipes:
            process.join()

    def _start(self) -> BaseProcess:
        ours, theirs = _SPAWN.Pipe()
        with theirs:
            process = _SPAWN.Process(target=_work, args=(self._plan, self._number, theirs))
            process.start()
        self._pipes[process] = ours
        return process

    def _offer(self, processes: list[BaseProcess], bundle: Bundle | None) -> dict[BaseProcess, str]:
        """Have them load a model, or with None let go of any that is unused. Gives their faults."""
        faults = dict.fromkeys(processes, _GONE)
        for process in processes:
            with suppress(OSError):
                self._pipes[process].send(bundle)
        for process in processes:
            with suppress(OSError, EOFError):
                faults[process] = self._pipes[process].recv()
        return {process: fault for process, fault in faults.items() if fault}


def _work(plan: Plan, number: c_int, pipe: Connection) -> None:
    if hasattr(signal, "SIGHUP"):  # sent to the whole group, it is still meant for the parent
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with suppress(KeyboardInterrupt, EOFError, ConnectionError):
        app = plan.make_app(Model(_first_bundle(pipe), plan.threads), number=number)
        pipe.send("")
        following = (app.state.versions, plan.threads, pipe)
        threading.Thread(target=_follow, args=following, daemon=True).start()
        uvicorn.Server(config(app, workers=plan.workers)).run([plan.listener])


def _first_bundle(pipe: Connection) -> Bundle:
    try:
        bundle: Bundle = pipe.recv()
    except OSError as error:  # what `recv` raises if the pipe closes partway through a message
        raise EOFError from error
    return bundle


def _follow(versions: Versions, threads: int | None, pipe: Connection) -> None:
    try:
        with suppress(EOFError, OSError):
            while True:
                pipe.send(_obey(versions, threads, pipe.recv()))
    finally:
        signal.raise_signal(signal.SIGTERM)


def _obey(versions: Versions, threads: int | None, bundle: Bundle | None) -> str:
    try:
        if bundle is None:
            versions.settle()
        else:
            versions.prepare(Model(bundle, threads))
    except Exception as error:  # such as too little memory for two models
        return repr(error)
    return ""
