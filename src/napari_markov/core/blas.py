"""Keeping BLAS to one thread during a call.

After each product its own threads spin, on the cores that ours need. Their number also changes the rounding.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holds: list[ExitStack] = []  # one for each call in progress; only the first, which is closed last, holds anything
_controller = cache(ThreadpoolController)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """OpenBLAS's limit is the whole process's, so it lasts until the last of any overlapping calls ends."""
    with _lock:
        _holds.append(ExitStack() if _holds else _held_by_a_keeper())
    try:
        with _limit():  # MKL's is each thread's own
            yield
    finally:
        with _lock:
            _holds.pop().close()


def _limit() -> Any:
    return _controller().limit(limits=1, user_api="blas")


def _held_by_a_keeper() -> ExitStack:
    """threadpoolctl lets only the thread that set a limit lift it, and the first call may not be the last to end."""
    hold, limit = ExitStack(), ExitStack()
    keeper = hold.enter_context(ThreadPoolExecutor(1, "napari-markov BLAS"))
    keeper.submit(lambda: limit.enter_context(_limit())).result()
    hold.callback(lambda: keeper.submit(limit.close).result())
    return hold
