"""Sparse undirected graphs: averages over neighbours, and geodesic distances."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from napari_markov.core.arrays import Bools, Floats, Ints
from napari_markov.core.jit import kernel, unsigned
from napari_markov.inference.elementary import bits_of, from_bits
from napari_markov.inference.heap import drop_least, push

_KEPT = 0.3  # a node's own share in a step of averaging


@dataclass(frozen=True)
class Graph:
    """Each edge stands once, from its lower node to its higher, in rising order of the lower."""

    size: int
    lower: Ints
    higher: Ints
    contact: Floats  # the area that the two nodes share

    def difference(self, values: Floats) -> Floats:
        """The length of each edge in a space whose coordinates are the rows of values."""
        return edge_lengths(self.lower, self.higher, np.ascontiguousarray(np.atleast_2d(values), np.float32))

    def midpoint(self, values: Floats) -> Floats:
        return (values.take(self.lower) + values.take(self.higher)) / 2

    def average(self, values: Floats, steps: int) -> Floats:
        """Let each row of values diffuse."""
        rows = list(np.atleast_2d(values))
        for _ in range(steps):
            rows = [self._diffusion @ row for row in rows]
        return np.reshape(rows, values.shape)

    def distances(self, lengths: Floats, sources: Bools) -> Floats:
        """From the nearest source. A node that none reaches counts as far as the farthest that one does."""
        starts, neighbours, edges = self.adjacency
        found = shortest_paths(starts, neighbours, edges, lengths, sources)
        return np.minimum(found, np.max(found, where=found < np.inf, initial=0))

    @cached_property
    def adjacency(self) -> tuple[Ints, Ints, Ints]:
        """Where each node's entries start, and for each entry the neighbour and the edge."""
        ends = np.concatenate([self.higher, self.lower]), np.concatenate([self.lower, self.higher])
        matrix = sparse.csr_array((np.tile(np.arange(self.lower.size, dtype=np.int32), 2), ends), (self.size,) * 2)
        return matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data

    @cached_property
    def _diffusion(self) -> Any:
        starts, neighbours, edges = self.adjacency
        surfaces = sum(np.bincount(ends, self.contact, self.size) for ends in (self.lower, self.higher))
        shares = (1 - _KEPT) * self.contact[edges] / np.repeat(np.maximum(surfaces, 1e-9), np.diff(starts))
        kept = sparse.diags_array(np.where(np.diff(starts), _KEPT, 1), format="csr")
        return (sparse.csr_array((shares, neighbours, starts), (self.size,) * 2) + kept).astype(np.float32)


@kernel
def edge_lengths(lower: Ints, higher: Ints, values: Floats) -> Floats:
    lengths = np.zeros(lower.size, np.float32)
    for row in range(len(values)):
        for edge in range(lower.size):
            difference = values[row, unsigned(lower[edge])] - values[row, unsigned(higher[edge])]
            lengths[edge] += difference * difference
    for edge in range(lower.size):
        lengths[edge] = np.sqrt(lengths[edge])
    return lengths


@kernel
def shortest_paths(starts: Ints, neighbours: Ints, edges: Ints, lengths: Floats, sources: Bools) -> Floats:
    """Dijkstra's algorithm. A key in the heap is a distance's bits, which order as it does, above its node."""
    found, heap, count = np.empty(sources.size, np.float32), np.empty(neighbours.size + sources.size + 1, np.int64), 0
    for node in range(sources.size):
        found[node] = 0 if sources[node] else np.inf
        if sources[node]:
            count = push(heap, count, node)
    while count:
        distance, at = from_bits(np.int32(heap[0] >> 32)), unsigned(heap[0] & 0xFFFFFFFF)
        count = drop_least(heap, count)
        if distance == found[at]:
            for entry in range(unsigned(starts[at]), unsigned(starts[at + unsigned(1)])):
                other, through = neighbours[entry], distance + lengths[unsigned(edges[entry])]
                if through < found[unsigned(other)]:
                    found[unsigned(other)] = through
                    count = push(heap, count, np.int64(bits_of(through)) << 32 | other)
    return found
