"""A bias field: the exponential of a cubic polynomial over the mask's box."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.job import Job
from napari_markov.core.volumes import bands, box_of_band

_DEGREE = 3
_VOXELS_A_TERM = 200  # with fewer, the degree falls, so that it cannot follow the classes themselves
_STIFFNESS = 5e-3  # draws the field towards 1 where the data says little
_MOST_STEP = 0.2  # in log gain


class BiasModel:
    """Its coefficients are (channel, term). It is fitted at a sample of the voxels."""

    def __init__(self, coordinates: Sequence[Array], sample: Array, wanted: Sequence[bool]) -> None:
        """`coordinates` run from -1 to 1 across the box, along each axis."""
        self._wanted = np.array(wanted)  # for each channel
        axes, shape = [legvander(along, _DEGREE) for along in coordinates], tuple(map(len, coordinates))
        powers = np.array(sorted(np.ndindex(*np.minimum(shape, _DEGREE + 1)), key=sum)).reshape(-1, 3)
        degrees = powers.sum(axis=1)
        degree = max(d for d in range(_DEGREE + 1) if not d or np.sum(degrees <= d) * _VOXELS_A_TERM <= sample.size)
        self._powers = powers[(degrees > 0) & (degrees <= degree * any(wanted))].T
        places = np.unravel_index(sample, shape)
        basis = np.prod([axis[at][:, p] for axis, at, p in zip(axes, places, self._powers, strict=True)], axis=0)
        self._centres = basis.mean(axis=0)  # the gain's geometric mean is 1; the classes' means hold the level
        self._basis = (basis - self._centres).astype(np.float32)

    def flat(self) -> Array:
        return np.zeros((self._wanted.size, self._basis.shape[1]))

    def at_sample(self, coefficients: Array, count: int) -> Floats:
        """At its first voxels."""
        return np.asarray(np.exp(coefficients.astype(np.float32) @ self._basis[:count].T))

    def improved(self, coefficients: Array, slopes: Array, curvatures: Array) -> Array:
        """A Gauss-Newton step, from the first voxels of the sample."""
        steps, basis = np.zeros_like(coefficients), self._basis[: slopes.shape[1]]
        for channel, (slope, curvature) in enumerate(zip(slopes, curvatures, strict=True)):
            stiffness = _STIFFNESS * curvature.sum() + 1e-9
            normal = (basis.T * curvature) @ basis + stiffness * np.eye(steps.shape[1])
            steps[channel] = np.linalg.solve(normal, slope @ basis - stiffness * coefficients[channel])
        return np.asarray(coefficients + self._wanted[:, None] * np.clip(steps, -_MOST_STEP, _MOST_STEP))

    def polynomial(self, coefficients: Array) -> Floats:
        """For each channel, the coefficient of each product of Legendre polynomials."""
        cube = np.zeros((len(coefficients), *(_DEGREE + 1,) * 3), np.float32)
        cube[:, *self._powers] = coefficients
        cube[:, 0, 0, 0] = -coefficients @ self._centres
        return cube


def gains_of(polynomial: Floats, coordinates: Sequence[Array], job: Job) -> Floats:
    """A volume for each channel."""
    z, y, x = (legvander(along, _DEGREE).astype(np.float32) for along in coordinates)
    rows = np.einsum("cijk,zi,yj->czyk", polynomial, z, y, optimize=True)
    gains = np.empty((*rows.shape[:3], len(x)), np.float32)
    boxes = [(slice(None), *box_of_band(band)) for band in bands(gains.shape[1:])]
    job.map(lambda box: np.exp(rows[box] @ x.T, out=gains[box]), boxes)
    return gains
