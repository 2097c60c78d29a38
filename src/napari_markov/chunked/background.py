"""The zeros around a large image's data. Whether a region of them reaches the edge is a question for all its tiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_markov.chunked.tiling import Tile, Tiling
from napari_markov.core.arrays import Array, Bools
from napari_markov.core.lazy import Lazy
from napari_markov.gibbs.background import blank_regions, is_background
from napari_markov.inference.offsets import leaders_of


def without_background(channels: Sequence[Lazy], valid: Lazy, tiling: Tiling) -> Lazy:
    """It takes a pass over the image."""
    shape, cores = valid.shape, [tiling.cores(array) for array in (valid, *channels)]

    def describe(tile: Tile, present: Bools, *own: Array) -> dict[str, Any]:
        ends = [(axis, end) for axis in range(3) for end in (0, -1) if shape[axis] > 1]
        outer = [
            (axis, end)
            for axis, end in ends
            if (tile.core[axis].stop == shape[axis] if end else not tile.core[axis].start)
        ]
        regions, sizes, is_open = blank_regions(own, present, outer)
        faces = {end: regions.take(end[1], end[0]) for end in ends if end not in outer and sizes.size > 1}
        return {"sizes": sizes, "is_open": is_open, "faces": faces}

    tiles = tiling.map(describe, *cores).compute()
    bases = np.cumsum([0, *(tile["sizes"].size for tile in tiles.flat)])
    if bases[-1] == tiles.size:
        return valid
    first, links = bases[:-1].reshape(tiles.shape), [np.empty((0, 2), int)]
    for place in np.ndindex(tiles.shape):
        for axis in (axis for axis, end in tiles[place]["faces"] if end):
            beyond = (*place[:axis], place[axis] + 1, *place[axis + 1 :])
            near, far = tiles[place]["faces"][axis, -1], tiles[beyond]["faces"].get((axis, 0), 0)
            rows = np.stack(np.broadcast_arrays(near + first[place], far + first[beyond]), axis=-1)
            links.append(rows[(near > 0) & (far > 0)])
    leaders = leaders_of(int(bases[-1]), *np.concatenate(links).T)
    sizes, openings = (
        np.bincount(leaders, np.concatenate([t[name] for t in tiles.flat]), bases[-1]) for name in ("sizes", "is_open")
    )
    dropped = dict(
        zip(np.ndindex(tiles.shape), np.split(is_background(sizes, openings > 0)[leaders], bases[1:-1]), strict=True)
    )

    def inside(tile: Tile, present: Bools, *own: Array) -> Array:
        return np.asarray(present & ~dropped[tile.place][blank_regions(own, present, ())[0]])

    return tiling.array(inside, bool, *cores)
