import numpy as np
import pytest


@pytest.fixture
def scene(rng):
    """A noisy image of three classes, a stroke on each, and the truth."""
    y, x = np.mgrid[:90, :120]
    truth = 1 + (np.hypot(y - 40, x - 35) < 22) + 2 * ((abs(y - 55) < 20) & (abs(x - 90) < 18))
    seeds = np.zeros(truth.shape, np.uint8)
    seeds[5, 20:90], seeds[40, 25:45], seeds[45:65, 90] = 1, 2, 3
    return truth + rng.normal(0, 0.25, truth.shape), seeds, truth
