"""Computing Dask arrays block by block into files, on whichever scheduler is active.

Only this process writes. So a cluster need not share the output's disk, and a worker that dies damages nothing.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
from dask.array.core import slices_from_chunks

from napari_markov.core.arrays import Array, Box
from napari_markov.core.lazy import Lazy
from napari_markov.files.chunks import Sink

Progress = Callable[[float], object]


def stream(
    arrays: Sequence[Lazy], sinks: Sequence[Sink], others: Sequence[Lazy], workers: int | None, progress: Progress
) -> list[Any]:
    """All in one graph, so that what they share is computed once. Returns the `others`, which are small."""
    blocks = [
        (sink, box, block)
        for array, sink in zip(arrays, sinks, strict=True)
        for box, block in zip(slices_from_chunks(array.chunks), array.to_delayed(False).flat, strict=True)
    ]
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if hasattr(client, "scheduler_info"):
        return _on_cluster(client, blocks, others, progress)
    return _on_threads(blocks, others, workers, progress)


def _on_threads(
    blocks: Sequence[tuple[Sink, Box, Any]], others: Sequence[Any], workers: int | None, progress: Progress
) -> list[Any]:
    lock, ended = threading.Lock(), threading.Event()

    def put(sink: Sink, box: Box, block: Array) -> None:
        with lock:
            if not ended.is_set():  # after an error or a cancel, tasks that were running still finish
                sink(box, block)

    def report(_key: Any, _result: Any, _graph: Any, state: dict[str, Any], _worker: Any) -> None:
        progress(len(state["finished"]) / sum(len(state[name]) for name in ("ready", "waiting", "running", "finished")))

    writes = [dask.delayed(partial(put, sink, box), pure=False)(block) for sink, box, block in blocks]
    options = {"num_workers": workers, "callbacks": [(None, None, None, report, None)], "optimize_graph": False}
    try:
        return list(dask.compute(others, writes, scheduler="threads", **options)[0])
    finally:
        with lock:
            ended.set()


def _on_cluster(
    client: Any, blocks: Sequence[tuple[Sink, Box, Any]], others: Sequence[Any], progress: Progress
) -> list[Any]:
    from distributed import as_completed

    futures = client.compute([*others, *(block for _, _, block in blocks)], optimize_graph=False)
    small = futures[: len(others)]
    places: dict[Any, list[tuple[Sink, Box]]] = {}  # equal blocks share a future
    for future, (sink, box, _) in zip(futures[len(others) :], blocks, strict=True):
        places.setdefault(future, []).append((sink, box))
    total, arrivals = len(places), as_completed(list(places))
    del futures, future  # a block stays on the cluster for as long as it is named here
    try:
        for future in arrivals:
            for sink, box in places.pop(future):
                sink(box, future.result())
            progress(1 - len(places) / total)
        return list(client.gather(small))
    finally:
        client.cancel([*places, *small])
