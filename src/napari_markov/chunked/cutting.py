"""Boxes of a Dask array, which may overlap, as the blocks of a new one.

Dask keeps a chunk until its last use. Overlaps tie all the chunks together, and a scheduler then holds about half of
them at once. So a group of boxes can read the array for itself. `dask.graph_manipulation.clone` and `bind` are meant
for that, but leave the references in `Task` objects as they were.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef

from napari_markov.core.arrays import Array, Box
from napari_markov.core.lazy import Lazy

Block = tuple[int, ...]
Graph = dict[Any, Any]


def cut(array: Lazy, spans: Sequence[Sequence[slice]], apart: Sequence[int] = (), after: Lazy | None = None) -> Lazy:
    """A block for each combination of the spans along the axes.

    Blocks that differ along an `apart` axis share no task, and do not start before their blocks of `after` are done.
    """
    name, needed = f"cut-{uuid4().hex}", [array] if after is None or not apart else [array, after]
    array = dask.optimize(array)[0] if apart else array
    parts = [[_parts(span, lengths) for span in own] for own, lengths in zip(spans, array.chunks, strict=True)]
    groups: dict[Block, Graph] = {}
    for block in np.ndindex(*map(len, spans)):
        sources, takes, puts = zip(
            *(zip(*own, strict=True) for own in product(*map(list.__getitem__, parts, block))), strict=True
        )
        shape = tuple(own[at].stop - own[at].start for own, at in zip(spans, block, strict=True))
        task = Task(
            (name, *block), partial(_assemble, shape, takes, puts), *(TaskRef((array.name, *at)) for at in sources)
        )
        groups.setdefault(tuple(at * (axis in apart) for axis, at in enumerate(block)), {})[task.key] = task
    layer: Graph = {}
    if apart:
        source = dict(array.dask)
        for tasks in groups.values():
            gates = [] if after is None else [TaskRef((after.name, *key[1:])) for key in tasks]
            layer |= _with_own_source(tasks, source, gates)
    else:
        (layer,) = groups.values()
    chunks = tuple(tuple(span.stop - span.start for span in own) for own in spans)
    return da.Array(HighLevelGraph.from_collections(name, layer, needed), name, chunks, array.dtype)


def _parts(span: slice, lengths: Sequence[int]) -> list[tuple[int, slice, slice]]:
    """Along one axis: each chunk that the span meets, what is taken from it, and where that goes."""
    ends = np.cumsum([0, *lengths]).tolist()
    parts = []
    for chunk in range(int(np.searchsorted(ends, span.start, "right")) - 1, int(np.searchsorted(ends, span.stop))):
        start, stop = max(span.start, ends[chunk]), min(span.stop, ends[chunk + 1])
        parts.append(
            (chunk, slice(start - ends[chunk], stop - ends[chunk]), slice(start - span.start, stop - span.start))
        )
    return parts


def _assemble(shape: tuple[int, ...], takes: Sequence[Box], puts: Sequence[Box], *chunks: Array) -> Array:
    block = np.empty(shape, chunks[0].dtype)
    for take, put, chunk in zip(takes, puts, chunks, strict=True):
        block[put] = chunk[take]
    return block


def _with_own_source(tasks: Graph, source: Mapping[Any, Any], gates: Sequence[Any]) -> Graph:
    """Data that is in memory already, here or on a cluster, stays shared."""
    needed, token, wanted = {}, uuid4().hex, [key for task in tasks.values() for key in task.dependencies]
    while wanted:
        if (key := wanted.pop()) in source and key not in needed:
            needed[key] = source[key]
            wanted.extend(getattr(source[key], "dependencies", ()))
    computed = (key for key, node in needed.items() if isinstance(node, Task | Alias) and key not in node.dependencies)
    names = {key: (f"reread-{token}", number) for number, key in enumerate(computed)}
    graph = {key: node for key, node in needed.items() if key not in names}
    for key, node in (*((key, needed[key]) for key in names), *tasks.items()):
        own = names.get(key, key)
        graph[own] = node.substitute({old: names[old] for old in node.dependencies if old in names}, key=own)
        if gates and names.keys().isdisjoint(node.dependencies):
            graph[own] = Task(own, _first, graph[own], *gates)
    return graph


def _first(value: Any, *_: Any) -> Any:
    return value
