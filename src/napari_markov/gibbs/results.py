"""What `restore` and `classify` return."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.lazy import is_lazy
from napari_markov.gibbs.prior import Prior


@dataclass(frozen=True)
class RestoreResult:
    """The most probable image that was found, and the model that was given or estimated.

    Attributes
    ----------
    image : array of float
        In the input's shape and units, with its holes filled. It has double precision if the input had.
    energies : array
        At the start and after each iteration; the last is the image's. Only in annealing can they rise.
    converged : bool
        False if the iterations ran out first.
    prior : Prior
        With its `delta` and `states` as they were used.
    weight : float
    noise : str
    sigma, looks : float or None
        The second for speckle, and the first otherwise, unless a given weight left no need for it.
    """

    image: Array = field(repr=False)
    energies: Array = field(repr=False)
    converged: bool
    prior: Prior = field(repr=False)
    weight: float
    noise: str
    sigma: float | None
    looks: float | None

    def summary(self) -> str:
        """One line on what was found."""
        level = f", {self.looks:.3g} looks" if self.looks else "" if self.sigma is None else f", sigma {self.sigma:.3g}"
        ending = f"after {self.energies.size - 1} iterations" + ", and still falling" * (not self.converged)
        model = f"{self.noise.capitalize()} noise{level}; weight {self.weight:.3g}"
        return f"{model}. Energy {self.energies[-1]:.6g} {ending}."


@dataclass(frozen=True)
class ClassifyResult:
    """The classes of an image, numbered from 1 by the rising mean of its first channel.

    Attributes
    ----------
    labels : array of uint8
        The class with the greatest probability; 0 outside the mask.
    probabilities : array of float32
        Each class's expected fraction of each voxel, along a new first axis. They sum to one; NaN outside the mask.
    bias : array of float32
        The smooth gain on the image, with a geometric mean of 1; NaN outside the mask. With several channels there is
        one for each, along a new first axis.
    means : array
        Of each pure class without the bias, in the image's units; with several channels, a row for each class.
    background : int or None
        The exact zeros that were left out. They are not counted in a Dask array's tiles.
    source : tuple of array
        The input's channels.
    """

    labels: Array = field(repr=False)
    probabilities: Floats = field(repr=False)
    bias: Floats = field(repr=False)
    means: Array
    background: int | None
    source: tuple[Array, ...] = field(repr=False)

    @property
    def classes(self) -> tuple[int, ...]:
        return tuple(range(1, len(self.probabilities) + 1))

    @property
    def corrected(self) -> Array:
        """The image without its bias."""
        return cast(Array, np.stack(self.source).reshape(self.bias.shape) / self.bias)

    @property
    def volumes(self) -> Array:
        """Of each class, in voxels, from the fractions."""
        return cast(Array, np.nansum(self.probabilities, tuple(range(1, self.probabilities.ndim)), dtype=float))

    def memberships(self) -> Iterator[Array]:
        """Each class's share of each voxel."""
        return iter(self.probabilities)

    def summary(self) -> str:
        """One line on what was found."""
        if np.isnan(self.means).all():
            return "No voxel has data."
        means = ", ".join(f"{mean:.4g}" for mean in self.means.reshape(len(self.means), -1)[:, 0])
        if is_lazy(self.bias):
            return f"Means {means}."
        low, high = np.nanmin(self.bias), np.nanmax(self.bias)
        bias = f"bias {low:.2f} to {high:.2f}" if low < high else "no bias"
        return f"Means {means}; {bias}." + (f" {self.background:,} zeros are outside." if self.background else "")
