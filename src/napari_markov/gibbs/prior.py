"""`Prior`: the public description of a Gibbs prior."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_numbers
from napari_markov.core.options import Number

POTENTIALS = ("tv", "huber", "quadratic", "truncated", "potts", "curvature")
MOST_STATES = 256
_NEIGHBOURS = {1: (2,), 2: (4, 8), 3: (6, 18, 26)}  # those that differ along one axis, up to two, and up to three


@dataclass(frozen=True, eq=False)
class Prior:
    """The probability ``exp(-energy / temperature)``, whose energy sums a potential over the cliques of neighbours.

    Attributes
    ----------
    potential : str or function
        Of the difference d between neighbours: ``"quadratic"``, d²/2; ``"huber"``, d²/(2 delta) up to `delta` and
        |d| - delta/2 beyond; ``"truncated"``, min(d², delta²)/2; ``"potts"``, 1 unless d is 0. ``"tv"`` is the norm of
        a pixel's differences from all its forward neighbours, or with `states` the sum of their sizes. ``"curvature"``
        is (a - 2b + c)²/2 of three pixels in a line. A function is compiled by Numba, and takes the difference, the two
        values, or three values in a line.
    neighbours : int, optional
        4 or 8 in a plane; 6, 18 or 26 in a volume. By default, the fewest.
    weights : number or array
        Of the cliques: one for each of the `offsets`, one for each pixel at which a clique starts, or both, with the
        offsets first.
    delta : float, optional
        Where "huber" and "truncated" stop being quadratic. By default 1, or in `restore` set by the noise.
    states : int or sequence of numbers, optional
        The values that a pixel can take; n stands for 0 to n - 1. Otherwise it can take any, except under "potts",
        where `sample` takes 2 and `restore` finds them in the image.
    limits : pair of numbers, optional
        The least and the greatest value.
    spacing : sequence of numbers, optional
        The voxel size. A clique's weight is divided by its length in units of the shortest side: squared for
        "quadratic" and "truncated", and to the fourth power for "curvature".

    Examples
    --------
    >>> Prior("potts").energy([[0, 0], [0, 1]]), Prior(lambda d: d**4, weights=[1, 10]).energy([[0, 2], [0, 2]])
    (2.0, 320.0)
    """

    potential: str | Callable[..., float] = "tv"
    neighbours: int | None = None
    weights: ArrayLike = field(default=1, repr=False)
    delta: float | None = None
    states: int | Sequence[float] | None = None
    limits: tuple[float, float] | None = None
    spacing: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if callable(self.potential):
            if self.arity not in (1, 2, 3):
                raise ValueError(f"A potential must take 1, 2 or 3 numbers, got a function of {self.arity}.")
        elif not isinstance(self.potential, str) or self.potential not in POTENTIALS:
            raise ValueError(f"prior must be a function or one of {', '.join(POTENTIALS)}, got {self.potential!r}.")
        weights = as_numbers("weights", self.weights)
        if not ((weights >= 0) & (weights < np.inf)).all():
            raise ValueError("weights must be finite and at least 0.")
        if self.delta is not None and not Number("").accepts(self.delta):
            raise ValueError(f"delta must be a number above 0, got {self.delta!r}.")
        if self.limits is not None and not (
            as_numbers("limits", self.limits).shape == (2,) and self.limits[0] < self.limits[1]
        ):
            raise ValueError(f"limits must be a least and a greater value, got {self.limits!r}.")
        if self.states is not None and not (2 <= self.values.size <= MOST_STATES and np.isfinite(self.values).all()):
            raise ValueError(f"states must be a number or a list of 2 to {MOST_STATES} values, got {self.states!r}.")

    @property
    def arity(self) -> int:
        """The number of a user's function's arguments."""
        function: Any = getattr(self.potential, "py_func", self.potential)
        if isinstance(function, np.ufunc):
            return function.nin
        return sum(each.default is each.empty for each in inspect.signature(function).parameters.values())

    @property
    def values(self) -> Array:
        """The states, in rising order; empty if a pixel can take any value."""
        if isinstance(self.states, Integral):
            return np.arange(np.clip(self.states, 0, MOST_STATES + 1))
        return np.unique(as_numbers("states", [] if self.states is None else self.states))

    def offsets(self, ndim: int) -> Array:
        """To each forward neighbour, as rows: those along the axes first, in the order of the axes."""
        allowed = _NEIGHBOURS.get(ndim, ())
        if not allowed or self.neighbours not in (None, *allowed):
            choices = " or ".join(map(str, allowed)) or "1 to 3 dimensions"
            raise ValueError(f"neighbours needs {choices}, got {self.neighbours} in {ndim} dimensions.")
        most = 1 + allowed.index(self.neighbours or allowed[0])
        forward = [step for step in product((1, 0, -1), repeat=ndim) if step > (0,) * ndim]
        return np.array(sorted((step for step in forward if np.count_nonzero(step) <= most), key=np.count_nonzero))

    def energy(self, image: ArrayLike) -> float:
        """The sum over all the cliques of an image or a volume."""
        from napari_markov.gibbs.fields import Units, field_of

        values = as_numbers("image", image).astype(float)
        if not values.size or not np.isfinite(values).all():
            raise ValueError("image must have pixels, and all must be finite.")
        units = Units.of(values)
        grid, _ = field_of(self, values.shape, values.ndim, units, 1)
        return grid.energy(grid.padded(units.inward(values))) * units.size**2
