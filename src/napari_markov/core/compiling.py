"""The one-time compilation of a method's kernels, in other processes.

Numba compiles under one lock for each process. Other processes use every core, can be cancelled, and do not freeze a
viewer that needs the lock for its own kernels. They leave the machine code in Numba's cache. Whatever they fail to
leave there is compiled on first use, as usual.
"""

import inspect
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from napari_markov.core.job import Job, thread_count

_POLL_SECONDS = 0.05
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Compilation:
    """`rehearsals` are module-level functions of a job that between them call all the `kernels`.

    Processes that write to one cache entry at once are safe only while each kernel has a single signature.
    """

    kernels: Sequence[Any]
    rehearsals: Sequence[Callable[[Job], object]]

    @classmethod
    def together(cls, *parts: "Compilation") -> "Compilation":
        """Those that are not done, as one: it keeps the cores busier than they would in turn."""
        left = [part for part in parts if not part.is_done()]
        return cls([one for part in left for one in part.kernels], [one for part in left for one in part.rehearsals])

    def is_done(self) -> bool:
        return all(kernel.signatures or _is_cached(kernel) for kernel in self.kernels)

    def finish(self, job: Job) -> None:
        # Inside a program that embeds Python, the executable is that program.
        if self.is_done() or not Path(sys.executable).name.lower().startswith("python"):
            return
        while not _one_at_a_time.acquire(timeout=_POLL_SECONDS):
            job.checkpoint()
        processes: list[subprocess.Popen[bytes]] = []
        try:
            waiting = [] if self.is_done() else list(self.rehearsals)
            while (running := sum(process.poll() is None for process in processes)) or waiting:
                if waiting and running < thread_count(None):
                    processes.append(_start(waiting.pop(0)))
                time.sleep(_POLL_SECONDS)
                job.checkpoint()
        finally:
            for process in processes:
                process.kill()
                process.wait()
            _one_at_a_time.release()


def _is_cached(kernel: Any) -> bool:
    source = Path(inspect.getfile(kernel.py_func))
    entries = Path(kernel.stats.cache_path).glob(f"{source.stem}.{kernel.__name__}-*.nbc")
    return any(entry.stat().st_mtime >= source.stat().st_mtime for entry in entries)


def _start(rehearsal: Callable[[Job], object]) -> "subprocess.Popen[bytes]":
    code = f"from {Job.__module__} import Job; from {rehearsal.__module__} import {rehearsal.__name__} as f; f(Job())"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    return subprocess.Popen([sys.executable, "-P", "-c", code], env=environment, stdin=subprocess.DEVNULL)
