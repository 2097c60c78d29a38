import numpy as np
import pytest

from napari_markov import simulation


@pytest.fixture(scope="session")
def head():
    return simulation.head(np.random.default_rng(3), (40, 72, 64))[0]


@pytest.fixture(scope="session")
def head_slice():
    return simulation.head(np.random.default_rng(3), (9, 200, 180))[0][4]


@pytest.fixture(scope="session")
def farmland():
    return simulation.farmland(np.random.default_rng(3), (200, 220))
