"""The image whose steps are nearest to given ones, in the least-squares sense."""

from itertools import count

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, cg

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.job import Job
from napari_markov.inference.edges import differences

_TOLERANCE, _MAX_ITERATIONS = 1e-7, 1000


def integrate_least_squares(steps: Array, known: Bools, job: Job) -> Array:
    """Fit the `known` edges by conjugate gradients, preconditioned by the exact solution for a full grid."""
    shape = steps.shape[1:]
    down, across = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in shape)
    eigenvalues = down[:, None] + across
    eigenvalues[0, 0] = np.inf  # the mean is free

    shares = (1 / (k * (k + 1)) for k in count(1))  # they add up to one, however many iterations it takes

    def gather(edge_values: Array) -> Array:
        """The transpose of `differences`."""
        down, right = np.where(known, edge_values, 0.0)
        return np.ravel(-np.diff(down, axis=0, prepend=0) - np.diff(right, axis=1, prepend=0))

    def solve_full_grid(image: Array) -> Array:
        spectrum = fft.dctn(image.reshape(shape)) / eigenvalues
        job.advance(next(shares))
        return np.ravel(fft.idctn(spectrum))

    square = (eigenvalues.size,) * 2
    laplacian = LinearOperator(square, lambda image: gather(differences(image.reshape(shape))), dtype=np.float64)
    inverse = LinearOperator(square, solve_full_grid, dtype=np.float64)
    image, _ = cg(laplacian, gather(steps.astype(np.float64)), rtol=_TOLERANCE, maxiter=_MAX_ITERATIONS, M=inverse)
    return image.reshape(shape)
