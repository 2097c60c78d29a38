"""A binary min-heap of int64 keys in a plain array; several times faster than Numba's `heapq` on tuples."""

from napari_markov.core.arrays import Array
from napari_markov.core.jit import helper, unsigned


@helper
def push(heap: Array, count: int, key: int) -> int:
    """Add a key to the `count` in the heap, and return the new count."""
    hole = count
    while hole > 0 and heap[unsigned((hole - 1) >> 1)] > key:
        heap[unsigned(hole)] = heap[unsigned((hole - 1) >> 1)]
        hole = (hole - 1) >> 1
    heap[unsigned(hole)] = key
    return count + 1


@helper
def drop_least(heap: Array, count: int) -> int:
    """Remove ``heap[0]``, and return the new count."""
    count -= 1
    # Sinking the hole to a leaf takes no branch that depends on the keys; the last key seldom rises far from there.
    hole = 0
    while 2 * hole + 1 < count:
        child = 2 * hole + 1
        child += heap[unsigned(child + 1)] < heap[unsigned(child)]
        heap[unsigned(hole)] = heap[unsigned(child)]
        hole = child
    if hole < count:
        push(heap, hole, heap[unsigned(count)])
    return count
