import numpy as np
import pytest

from napari_markov.core.job import start_job
from napari_markov.core.volumes import by_bands


@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 700, 401), (41, 90, 101), (1, 1, 200_000)])
def test_a_formula_by_bands_equals_the_formula(rng, shape):
    stack, gain = rng.random((3, *shape), np.float32), np.broadcast_to(rng.random(shape[-1]), shape)

    def formula(stack, gain):
        return np.array([stack.max(axis=0), stack[1] * gain])

    with start_job(2, None) as job:
        np.testing.assert_array_equal(by_bands(formula, stack, gain, job=job), formula(stack, gain), strict=True)
