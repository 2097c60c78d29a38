import os

import numpy as np
import pytest

from napari_markov.inference.graphs import edge_lengths


def test_kernels_are_cached_apart_for_this_source_and_mode():
    assert edge_lengths.stats.cache_path.startswith(os.environ["NUMBA_CACHE_DIR"])


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_are_really_checked():
    with pytest.raises(IndexError):
        edge_lengths(np.int32([0]), np.int32([2]), np.zeros((1, 2), np.float32))
