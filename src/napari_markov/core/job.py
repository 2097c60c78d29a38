"""One call's threads, progress and cancelling."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from numba import config

Item = TypeVar("Item")
Result = TypeVar("Result")

_REPORT_SECONDS = 0.05


@dataclass
class _Run:
    """What all the parts of a job share."""

    progress: Callable[[float], object] | None
    caller: int = field(default_factory=threading.get_ident)
    lock: threading.Lock = field(default_factory=threading.Lock)
    done: float = 0.0
    stopped: bool = False


class Job:
    """A share of one call's work.

    The progress callback runs on the calling thread only, and cancels the call by raising. A kernel cannot be
    interrupted, so work is cut into short calls with a `checkpoint` between them.
    """

    def __init__(self, pool: ThreadPoolExecutor | None = None, progress: Callable[[float], object] | None = None):
        self._pool = pool
        self._run = _Run(progress)
        self._share = 1.0

    def part(self, share: float) -> "Job":
        """A job that stands for this share of the whole."""
        part = copy.copy(self)
        part._share *= share
        return part

    def checkpoint(self) -> None:
        """Report progress, and raise if the call has been cancelled."""
        run = self._run
        if run.stopped:
            raise CancelledError
        if run.progress is not None and threading.get_ident() == run.caller:
            run.progress(min(run.done, 1.0))

    def advance(self, share: float = 1.0) -> None:
        """Count this share of the job as done."""
        with self._run.lock:
            self._run.done += share * self._share
        self.checkpoint()

    def callback(self) -> Callable[[float], None]:
        """The `progress` of a public function that does this job."""
        reached = 0.0

        def progress(fraction: float) -> None:
            nonlocal reached
            reached, step = fraction, fraction - reached
            self.advance(step)

        return progress

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Work through the items on the pool, advancing after each."""

        def counted(item: Item, part: Job) -> Result:
            result = work(item)
            part.advance()
            return result

        return self.divide(counted, items)

    def divide(
        self, work: Callable[[Item, "Job"], Result], items: Sequence[Item], in_turn: bool = False
    ) -> list[Result]:
        """Work through the items on the pool, giving each its part of the job to advance.

        Large items go `in_turn`, each with the whole pool, so that only one is in memory.
        """
        part = self.part(1 / max(len(items), 1))
        if in_turn or self._pool is None or len(items) < 2:
            return [work(item, part) for item in items]
        part._pool = None  # a task that waited for the pool it runs on could wait for ever
        futures = [self._pool.submit(work, item, part) for item in items]
        pending = set(futures)
        while pending:
            finished, pending = wait(pending, _REPORT_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            self.checkpoint()
        return [future.result() for future in futures]


def thread_count(workers: int | None) -> int:
    """By default, the cores that this process may use."""
    return workers or int(vars(config)["NUMBA_NUM_THREADS"])


@contextmanager
def start_job(workers: int | None, progress: Callable[[float], object] | None) -> Iterator[Job]:
    """A job whose threads have all ended by the time the block is left, however it is left."""
    threads = thread_count(workers)
    pool = ThreadPoolExecutor(threads, "napari-markov") if threads > 1 else None
    job = Job(pool, progress)
    try:
        job.checkpoint()
        yield job
        job.advance()
    finally:
        job._run.stopped = True
        if pool is not None:
            pool.shutdown(cancel_futures=True)
