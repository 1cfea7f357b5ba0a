"""Keeping a model up to date in the background, while a person labels."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from fenlei.labelling import lessons
from fenlei.labelling.corpus import Labels
from fenlei.labelling.lessons import Homework, Lesson

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Learner:
    """A thread that waits on the process of `lessons`. Its results are replaced whole."""

    def __init__(self, texts: list[str], homework: Callable[[], Homework]) -> None:
        self.lesson = Lesson()
        self.suspects: list[tuple[int, Labels]] | None = None
        self._texts, self._homework = texts, homework
        self._process: subprocess.Popen[bytes] | None = None
        self._is_due, self._is_working, self._is_closed = threading.Event(), False, False
        self._thread = threading.Thread(target=self._work, name="fenlei-learner", daemon=True)

    @property
    def is_busy(self) -> bool:
        return self._is_working or self._is_due.is_set()

    def start(self) -> None:
        self.wake()
        self._thread.start()

    def wake(self) -> None:
        self._is_due.set()

    def close(self) -> None:
        self._is_closed = True
        while self._thread.is_alive():
            self.wake()
            if process := self._process:
                process.kill()
            self._thread.join(0.1)

    def _work(self) -> None:
        while self._is_due.wait() and not self._is_closed:
            self._is_working = True
            self._is_due.clear()
            try:
                self.lesson = self._ask(lessons.learn, work := self._homework())
                if self.suspects is None:
                    self.suspects = self._ask(lessons.suspects, work)
            except (EOFError, OSError, pickle.UnpicklingError):
                self._stop()
                problem = (
                    "The model's process ended, perhaps for lack of memory. It will try again."
                )
                self.lesson = replace(self.lesson, problem=problem)
            self._is_working = False
        self._stop()

    def _ask(self, function: Callable[..., Any], work: Homework) -> Any:
        messages: list[object] = [(function, work)]
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", lessons.__name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _ONE_THREAD,
            )
            messages.insert(0, self._texts)
        assert self._process.stdin and self._process.stdout
        self._process.stdin.writelines(map(pickle.dumps, messages))
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError), process:
                process.kill()
