"""Sharing a stream of work among processes, as threads would wait for Python's one lock."""

import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import chain, islice
from threading import Thread
from typing import Any, TypeVar

from fenlei.errors import FenleiError

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PROCESSES = 8  # about as many as one reader can keep busy
# Elsewhere a fork is unsafe or impossible, and a new Python is worth starting only for a long job.
_START_METHOD, _ITEMS_ALONE = ("fork", 4) if sys.platform == "linux" else ("spawn", 64)

_work: Any = None  # in a worker


def in_order(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    processes: int,
    make_work: Callable[[], Callable[[Item], Result]],
) -> Generator[tuple[Item, Result], None, None]:
    """Each item with its result. Only a few are held at a time.

    The first go to `work`, here. Then each process starts, and calls `make_work` for its own.
    """
    items = iter(items)
    for item in islice(items, _ITEMS_ALONE if processes > 1 else None):
        yield item, work(item)
    if not (following := list(islice(items, 1))):
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(processes, get_context(_START_METHOD), _start, (make_work,))
    waiting: deque[tuple[Item, Any]] = deque()
    try:
        for item in chain(following, items):
            waiting.append((item, pool.submit(_run, item)))
            if len(waiting) > 3 * processes:
                yield waiting[0][0], waiting.popleft()[1].result()
        yield from ((item, future.result()) for item, future in waiting)
    except BrokenProcessPool:
        raise FenleiError(
            "A process that was predicting was killed, perhaps for lack of memory. Try again "
            "with `threads=1`."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(make_work: Callable[[], Any]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends the pool
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    Thread(target=_end_with_parent, daemon=True).start()
    _work = make_work()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run(item: Any) -> Any:
    return _work(item)
