import numpy as np
import pytest

from napari_markov.inference import cholesky


def padded(matrix):
    return np.pad(np.float32(matrix), [(0, 64 - length) for length in matrix.shape])


@pytest.mark.parametrize(("size", "count"), [(1, 1), (3, 17), (16, 16), (49, 22), (50, 44), (64, 64)])
def test_a_gram_matrix_is_solved_as_numpy_solves_it(rng, size, count):
    samples, right = rng.normal(size=(count, size)), rng.normal(size=(size, count))
    matrix, columns = padded(np.eye(size)), padded(right)
    cholesky.add_product(matrix, padded(samples), padded(samples), size, count, size, True)
    cholesky.factorise(matrix, size, np.float32(0))
    cholesky.solve(matrix, size, columns, count)
    expected = np.linalg.solve(np.eye(size) + samples.T @ samples, right)
    np.testing.assert_allclose(columns[:size, :count], expected, atol=1e-4)
