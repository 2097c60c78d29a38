"""Which solver suits which field, and when it is done."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from napari_markov.core.arrays import Array, Floats
from napari_markov.core.jit import f32
from napari_markov.core.job import Job
from napari_markov.inference.cliques import QUADRATIC, Field, tangent_weights
from napari_markov.inference.cuts import expand
from napari_markov.inference.metropolis import Colouring, sweep
from napari_markov.inference.primal_dual import PrimalDual

Steps = Iterator[tuple[float, Callable[[], Floats]]]  # after each iteration, the energy and a way to get the values

_SETTLED = 2e-4  # of the values' spread: the most that a hole's pixel moves in an iteration, over the hole's depth
_FILLING = 6  # iterations for each pixel of depth; under total variation a hole then drifts on for almost no gain
_HALF_WAY = 15  # iterations
_FINEST, _NEGLIGIBLE = 1e-8, 0.01  # what float32 can tell of an energy; a share of the energy of the noise
_ROUNDS_A_TANGENT = 2
_LEAST_DIFFERENCE = 0.05  # of the noise; a potential with a corner at zero has no tangent parabola there


@dataclass
class Descent:
    """Runs solvers on a field in turn, each from the best values so far."""

    grid: Field
    colouring: Colouring
    values: Floats
    tolerance: float  # the relative fall in energy at which a solver is done
    budget: int  # iterations
    monitor: Callable[[float], object]
    job: Job
    energies: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._least = self.grid.energy(self.values)
        if np.isnan(self._least):
            raise ValueError("The prior's function gives NaN for some of the image's values.")
        self._record(self._least)

    @property
    def exhausted(self) -> bool:
        return len(self.energies) > self.budget

    def convex(self, depth: float) -> None:
        """`depth` is that of the deepest hole. Holes settle first, at a pace too high for the rest."""
        solver = PrimalDual(self.grid, self.values, self.job)
        if depth:
            holes, spread = self._holes(), float(np.nanstd(self.grid.observed))
            solver.restart(self.grid, depth, spread)
            filling, calm = self.values[holes], 0
            most = min(_FILLING * (1 + depth**self.grid.span), 0.9 * self.budget)
            while calm < 2 and len(self.energies) < most:
                energy, values = solver.run_round(self.job), solver.values(self.job)
                self._offer(energy, values.view)
                filling, before = values[holes], filling
                moved = float(np.sqrt(np.mean(np.square(filling - before)))) * max(depth**self.grid.span / 8, 1)
                calm = (calm + 1) * (moved <= _SETTLED * spread)
            solver.restart(self.grid)
        # The solver's own energy can rise for a while, so it must be level, and as low as any before.
        last, floor = np.inf, _NEGLIGIBLE * float(self.grid.variance) * self.grid.size
        while not self.exhausted:
            energy = solver.run_round(self.job)
            self._offer(energy, partial(solver.values, self.job))
            if max(abs(last - energy), energy - self._least) <= max(self.tolerance, _FINEST) * max(energy, floor):
                return
            last = energy

    def start_from(self, values: Floats) -> None:
        self.values = nearest_states(self.grid, values)
        self._least = self.energies[-1] = self.grid.energy(self.values)

    def reweight(self) -> None:
        """Minimise a quadratic that touches the energy, again and again."""

        def steps() -> Steps:
            solver, values = PrimalDual(self.grid, self.values, self.job), self.values
            while True:
                weights = tangent_weights(self.grid, values, f32(_LEAST_DIFFERENCE * self.grid.variance**0.5))
                solver.restart(self.grid._replace(weights=weights, potential=QUADRATIC, function=0))
                for _ in range(_ROUNDS_A_TANGENT):
                    solver.run_round(self.job)
                values = solver.values(self.job)
                yield self.grid.energy(values), values.copy

        self._until_done(steps(), patience=3)

    def cut(self) -> None:
        """Expansion moves. With two states, one from all of the first to the second is the global minimum."""
        first, *others = states = self.grid.states.tolist()

        def steps() -> Steps:
            while True:
                for state in states:
                    values = expand(self.grid, self.values, state, self.job)
                    yield self.grid.energy(values), values.copy

        if len(others) == 1:
            values = expand(self.grid, np.full_like(self.values, first), others[0], self.job)
            self._offer(self.grid.energy(values), values.copy)
        else:
            self._until_done(steps(), patience=len(states), least_count=len(states))

    def icm(self) -> None:
        def steps() -> Steps:
            values = self.values.copy()
            while True:
                sweep(self.grid, self.colouring, values, np.zeros(1), self.grid.variance**0.5, 0, self.job.part(0))
                yield self.grid.energy(values), values.copy

        self._until_done(steps(), patience=1, tolerance=0 if self.grid.states.size else self.tolerance)

    def anneal(self, temperatures: Array, key: int) -> None:
        """The energies are the walk's own, so they may rise."""
        values, keys = self.values.copy(), np.random.default_rng(key).integers(2**63, size=temperatures.size)
        for temperature, own_key in zip(temperatures * self.grid.variance, keys, strict=True):
            sweep(self.grid, self.colouring, values, temperature[None], temperature**0.5, own_key, self.job.part(0))
            self._record(self.grid.energy(values), 0.9 / temperatures.size)
        self.values, self._least = values, self.energies[-1]
        self.budget += temperatures.size

    def _holes(self) -> Array:
        return np.flatnonzero(np.isnan(self.grid.inner(self.grid.observed))) + self.grid.margin

    def _until_done(self, steps: Steps, patience: int, least_count: int = 1, tolerance: float | None = None) -> None:
        """Until the last `least_count` iterations gain too little, or so many in a row gain nothing."""
        tolerance, start, idle = self.tolerance if tolerance is None else tolerance, len(self.energies) - 1, 0
        while not self.exhausted and idle < patience:
            idle = 0 if self._offer(*next(steps)) else idle + 1
            recent = self.energies[start:][-1 - least_count :]
            if not idle and len(recent) > least_count and recent[0] - recent[-1] <= tolerance * abs(recent[-1]):
                return

    def _offer(self, energy: float, values: Callable[[], Floats]) -> bool:
        if is_better := energy < self._least:
            self._least, self.values = energy, values()
        self._record(self._least)
        return is_better

    def _record(self, energy: float, share: float | None = None) -> None:
        """Unless a step's `share` of the job is known, the progress slows as it nears the end."""
        self.energies.append(energy)
        self.monitor(energy)
        count = _HALF_WAY + len(self.energies)
        self.job.advance(_HALF_WAY / count / (count - 1) if share is None else share)


def nearest_states(grid: Field, values: Floats) -> Floats:
    if not grid.states.size:
        return values if -grid.low == grid.high == np.inf else np.clip(values, grid.low, grid.high)
    return np.asarray(grid.states[np.searchsorted((grid.states[1:] + grid.states[:-1]) / 2, values)])
