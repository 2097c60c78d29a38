"""The most probable image under a prior and a model of the noise."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32
from napari_markov.core.job import Job
from napari_markov.core.samples import thinned
from napari_markov.gibbs.fields import POWERS, Units, field_of, lengths_of
from napari_markov.gibbs.holes import doubled, filled, halved
from napari_markov.gibbs.minimising import Descent, nearest_states
from napari_markov.gibbs.prior import Prior
from napari_markov.inference.cliques import GAUSSIAN, RICIAN, SPECKLE, Field
from napari_markov.inference.clustering import k_means
from napari_markov.inference.metropolis import Colouring

_LIKELIHOODS = {"gaussian": GAUSSIAN, "rician": RICIAN, "speckle": SPECKLE}
_CONVEX = ("tv", "huber", "quadratic", "curvature")
_FAINTEST = 2e-4  # of the values' range: less noise is taken as this, so that holes in a clean image still fill
_SAMPLES, _BULK_SAMPLES = 20_000, 2000
_WIDEST = 1e7  # times the bulk of the values; float32 has no more digits
_MOST_WRONG = 0.3
_DEEP = 16  # pixels; a deeper hole is first filled at half the size, or its iterations would grow with its depth
_MOST_LEVELS, _LEVEL_SPREAD = 16, 0.45  # a level of a smoothed image varies by less than this share of the noise
# For 4 neighbours, the weight is (first) * sigma**(second) * (sigma / the image's own differences)**(third).
_WEIGHTS = {
    "tv": (0.72, 1, 0.3),
    "huber": (0.58, 1, 0.3),
    "quadratic": (0.5, 0, 1.3),
    "curvature": (0.35, 0, 1.8),
    "truncated": (1.9, 0, 0.5),
    "potts": (1.3, 2, 0),
}
_DELTAS = {"huber": 0.1, "truncated": 1.6}  # times sigma


@dataclass(frozen=True)
class Settings:
    noise: str
    sigma: float  # for speckle, one over the root of the looks
    method: str
    tolerance: float
    iterations: int
    temperatures: Array
    key: int


class Restoration:
    """Of images on the last `ndim` axes, with NaN at their holes. For speckle they are log intensities."""

    def __init__(self, observed: Array, ndim: int, settings: Settings) -> None:
        self._shape, self._ndim, self._settings = observed.shape, ndim, settings
        self._units = (
            Units() if settings.noise == "speckle" else Units.of(observed, keep_zero=settings.noise == "rician")
        )
        self._precision = observed.dtype
        self._observed = self._units.inward(observed)
        self._start, self._depth = filled(self._observed, ndim)
        self._sigma = max(settings.sigma, _FAINTEST * self._units.size * _bulk(self._start))

    def complete(self, prior: Prior, job: Job) -> Prior:
        """With what it leaves open set from the image."""
        if prior.delta is None and prior.potential in _DELTAS:
            prior = replace(prior, delta=_DELTAS[prior.potential] * self._sigma)
        if prior.potential == "potts" and prior.states is None:
            prior = replace(prior, states=tuple(self._levels(prior, job).tolist()))
        return prior

    def weight_for(self, prior: Prior) -> float:
        """A user's function is taken as a log probability."""
        if callable(prior.potential):
            return self._sigma**2
        factor, of_sigma, of_ratio = _WEIGHTS[prior.potential]
        rows = self._observed.reshape(-1, self._shape[-1])
        steps = np.diff(rows[:: self._observed.size // _SAMPLES | 1]) if rows.shape[1] > 1 else np.diff(rows.T)
        steps = steps[np.isfinite(steps)] * (self._units.size / self._sigma)
        if steps.size:  # an outlier is not detail
            steps = np.minimum(abs(steps), np.quantile(abs(steps), 0.999))
        excess = max(float(np.sum(np.square(steps, dtype=float))) / max(steps.size, 1) - 2, 0.1)
        pull = np.sum(1 / lengths_of(prior, self._shape[-self._ndim :])) / 2
        return float(factor * self._sigma_for(prior) ** of_sigma * excess ** (-of_ratio / 2) / pull)

    def run(
        self, prior: Prior, weight: float, monitor: Callable[[float], object], job: Job
    ) -> tuple[Array, Array, bool]:
        """The image, the energies, and whether they settled."""
        settings, scale = self._settings, self._units.size**2
        grid, colouring = self._field(prior, weight)
        is_convex = settings.method == "default" and prior.potential in _CONVEX and prior.states is None
        guess, depth = self._first_guess(prior, weight, job) if is_convex else (self._start, self._depth)
        start = nearest_states(grid, grid.padded(guess))
        descent = Descent(
            grid, colouring, start, settings.tolerance, settings.iterations, lambda e: monitor(e * scale), job
        )
        if settings.method == "annealing":
            descent.anneal(settings.temperatures, settings.key)
        if settings.method != "default":
            descent.icm()
        elif is_convex:
            descent.convex(depth)
        else:
            if grid.states.size != 2 or grid.span == 2:
                descent.start_from(grid.padded(self._smoothed(prior, 1e-2, settings.iterations, job)))
            if not grid.states.size:
                descent.reweight()
            elif grid.span == 1:
                descent.cut()
            descent.icm()
        values = grid.inner(descent.values).reshape(self._shape)
        if grid.states.size:  # exactly, whatever float32 made of them
            image = prior.values[np.searchsorted(grid.states, values)]
        else:
            image = self._units.outward(values, self._precision)
        return image, np.multiply(descent.energies, scale), not descent.exhausted

    def _sigma_for(self, prior: Prior) -> float:
        """Where the data holds only states, its noise is wrong states: about the Gaussian of the same odds."""
        states = self._units.inward(prior.values.astype(float))
        if not states.size or not np.isin(thinned(self._start, _SAMPLES), states).all():
            return self._sigma
        step = float(np.diff(prior.values).mean())
        wrong = min((self._sigma / step) ** 2, _MOST_WRONG)
        return float(step / np.sqrt(1.5 * np.log(1 / wrong - 1)))

    def _field(self, prior: Prior, weight: float) -> tuple[Field, Colouring]:
        grid, colouring = field_of(prior, self._shape, self._ndim, self._units, weight)
        grid.inner(grid.observed)[:] = self._observed.ravel()
        noise, variance = self._settings.noise, f32((self._sigma / self._units.size) ** 2)
        low = f32(max(grid.low, 0)) if noise == "rician" else grid.low
        return grid._replace(likelihood=_LIKELIHOODS[noise], variance=variance, low=low), colouring

    def _first_guess(self, prior: Prior, weight: float, job: Job) -> tuple[Floats, float]:
        """For a convex prior; and how far into the holes it may be wrong."""
        if self._depth <= _DEEP or np.ndim(prior.weights) >= self._ndim:  # weights by place cannot be halved
            return self._start, self._depth
        units, alike = self._units, replace(prior, delta=prior.delta and 2 * prior.delta)
        coarse = Restoration(units.outward(halved(self._observed, self._ndim), float), self._ndim, self._settings)
        image = coarse.run(alike, weight / 2 ** POWERS[str(prior.potential)][1], lambda _: None, job.part(0))[0]
        return np.where(np.isnan(self._observed), doubled(units.inward(image), self._shape), self._observed), 2

    def _smoothed(self, prior: Prior, tolerance: float, iterations: int, job: Job) -> Floats:
        """Under total variation, whose minimum is a good start for a prior with many."""
        convex = Prior("tv", spacing=prior.spacing)
        weight = self.weight_for(convex)
        grid, colouring = self._field(convex, weight)
        guess, depth = self._first_guess(convex, weight, job)
        descent = Descent(grid, colouring, grid.padded(guess), tolerance, iterations, lambda _: None, job.part(0))
        descent.convex(depth)
        return grid.inner(descent.values)

    def _levels(self, prior: Prior, job: Job) -> Array:
        """The image's own values if they are few, or else the fewest that explain it once smoothed."""
        every = self._observed.size // _SAMPLES | 1
        levels = np.unique(self._start.ravel()[::every])
        if levels.size > _MOST_LEVELS or (levels := np.unique(self._start)).size > _MOST_LEVELS:
            levels = self._smoothed_levels(prior, every, job)
        return self._units.outward(levels if levels.size > 1 else levels[0] + np.arange(2), float)

    def _smoothed_levels(self, prior: Prior, every: int, job: Job) -> Array:
        smooth, raw = self._smoothed(prior, 1e-3, 100, job)[None, ::every].astype(float), self._start.ravel()[::every]
        for count in range(2, _MOST_LEVELS + 1):
            centres, owners = k_means(smooth, count)
            if np.std(smooth - centres[owners].T) < _LEVEL_SPREAD * self._sigma / self._units.size:
                break
        if self._settings.noise == "gaussian":  # smoothing shrank the contrast
            centres = np.array([raw[owners == k].mean() for k in np.unique(owners)], float)
        return np.unique(centres)


def _bulk(values: Floats) -> float:
    """Their range, but for outliers."""
    ordered, whole = np.sort(thinned(values, _BULK_SAMPLES)), float(np.ptp(values))
    inner = ordered[(ordered > ordered[0]) & (ordered < ordered[-1])]  # fill is one value at an end
    bulk = float(inner[-1 - inner.size // 100] - inner[inner.size // 100]) if inner.size > _BULK_SAMPLES // 20 else 0
    if whole > _WIDEST * bulk > 0 and np.count_nonzero(np.diff(inner)) > inner.size // 100:
        raise ValueError("image has a few values millions of times beyond the rest: mask them, or set them to NaN.")
    return bulk or whole or 1
