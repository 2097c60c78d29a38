"""Images larger than memory, and whole stacks: the same methods on overlapping tiles, as Dask graphs."""

from typing import Any

from napari_markov.core.lazy import is_lazy
from napari_markov.core.stacks import Stack


def is_chunked(image: Any, stack: Stack) -> bool:
    """One lazy image that is no larger than a task is worked on at once."""
    if not is_lazy(image):
        return False
    from napari_markov.chunked.tiling import Tiling

    return Tiling.over(stack, halo=1).tasks > 1
