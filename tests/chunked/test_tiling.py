import weakref

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_markov as nm
from napari_markov.chunked.tiling import Tiling
from napari_markov.core.job import thread_count
from napari_markov.core.stacks import Stack
from napari_markov.simulation import wrap

pytestmark = pytest.mark.usefixtures("small_tiles")


@pytest.mark.parametrize(
    ("shape", "axes", "chunks"),
    [
        ((530, 417), (0, 1), (1, -1)),
        ((3, 401, 403), (1, 2), (2, 97, 333)),
        ((90, 2, 70, 65), (0, 2, 3), -1),
        ((5, 20_000), (0, 1), (3, 777)),
        ((100_000,), (0,), 999),
        ((2, 1000, 900), (1, 2), 333),
    ],
)
def test_a_filter_on_tiles_equals_that_on_the_whole(rng, shape, axes, chunks):
    image, tiling = rng.random(shape), Tiling.over(Stack(shape, axes), halo=3)
    assert tiling.cuts_images

    def work(tile, window):
        return ndimage.maximum_filter(window, 7)[tile.inner]

    result = tiling.array(work, float, tiling.windows(da.from_array(image, chunks)))
    np.testing.assert_array_equal(result, ndimage.maximum_filter(image, 7, axes=axes))


def test_a_large_image_is_not_held_in_memory(rng):
    """Neither for the overlaps, nor until the levelling."""
    held, made = [], weakref.WeakValueDictionary()

    def chunk(block_info):
        (top, bottom), (left, right) = block_info[None]["array-location"]
        made[len(held)] = block = wrap(0.3 * np.add(*np.mgrid[top:bottom, left:right]) + 0.1)
        held.append(len(made))
        return block

    phase = da.map_blocks(chunk, chunks=((100,) * 30, (100,) * 10), meta=np.empty((0, 0), np.float32))
    result = nm.unwrap(phase).phase
    held.clear()
    assert np.ptp(result.compute(scheduler="sync") - 0.3 * np.indices(phase.shape).sum(axis=0)) < 1e-3
    assert max(held) < phase.npartitions / 4


def test_threads_are_shared_among_the_tasks():
    many, two = (Tiling.over(Stack((count, 9, 9), (1, 2)), 0).tile((0, 0, 0)) for count in (999, 2))
    assert (many.threads(None), many.threads(8), two.threads(8)) == (1, 1, 4)
    assert 2 * two.threads(None) <= max(thread_count(None), 2)
