"""Keeping BLAS to one thread during a call. After each product its own threads spin, on the cores that ours need."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limiters: list[Any] = []  # one for each call in progress; the first holds the limits to restore
_controller = cache(ThreadpoolController)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last of any overlapping calls ends."""
    with _lock:
        _limiters.append(None if _limiters else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if (limiter := _limiters.pop()) is not None:
                limiter.restore_original_limits()
