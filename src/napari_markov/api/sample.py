"""`sample`."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.priors import Delta, Neighbours, PriorName, Rng, States, key_from, prior_of
from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_numbers, check_memory
from napari_markov.core.describing import described
from napari_markov.core.options import Lengths, Number, Picture, Progress, Workers

_TRUNCATED_RANGE = 4  # times delta, each way; its energy levels off, so without limits pixels would drift apart


@described
def sample(
    shape: Sequence[int],
    *,
    prior: PriorName = "potts",
    temperature: Annotated[
        float, Number("Lower is smoother. Two Potts states in a plane order below 1.135.", "temperature")
    ] = 1,
    rng: Rng = None,
    neighbours: Neighbours = None,
    delta: Delta = None,
    states: States = None,
    spacing: Annotated[Sequence[float] | None, Lengths("Voxel size along each axis.")] = None,
    sweeps: Annotated[int, Number("Metropolis steps for each pixel.", "sweeps", maximum=10**8, whole=True)] = 1000,
    start: Annotated[
        ArrayLike | None, Picture("Where the chain starts. By default, all at one random state, or 0.")
    ] = None,
    workers: Workers = None,
    progress: Progress = None,
) -> Array:
    """Draw an image from a Gibbs random field.

    Parameters
    ----------
    shape : sequence of int
        Of one, two or three axes.
    {parameters}

    Returns
    -------
    array
        Of the states' type, or else float32.

    Examples
    --------
    >>> import napari_markov as nm
    >>> spins = nm.sample((64, 64), prior=nm.Prior("potts", states=(-1, 1)), temperature=0.8, rng=0)
    >>> bool(abs(spins.mean()) > 0.95)
    True
    """
    from napari_markov.core.job import start_job
    from napari_markov.gibbs.compilation import GIBBS
    from napari_markov.gibbs.fields import Units, field_of
    from napari_markov.gibbs.minimising import nearest_states
    from napari_markov.inference.metropolis import sweep

    shape = _checked_shape(shape)
    model, chance = (
        prior_of(prior, neighbours=neighbours, delta=delta, states=states, spacing=spacing),
        np.random.default_rng(rng),
    )
    if model.potential == "potts" and model.states is None:
        model = replace(model, states=2)
    if model.potential == "truncated" and model.limits is None:
        model = replace(model, limits=(-_TRUNCATED_RANGE * (model.delta or 1), _TRUNCATED_RANGE * (model.delta or 1)))
    check_memory("The sample", shape, prod(shape) * (32 + 4 * len(model.offsets(len(shape)))))
    values = model.values
    first = np.full(shape, chance.choice(values) if values.size else 0) if start is None else as_numbers("start", start)
    if first.shape != shape or not np.isfinite(first).all():
        raise ValueError(f"start must be finite and have shape {shape}, got shape {first.shape}.")
    units = Units.of(values.astype(float)) if values.size else Units()
    field, colouring = field_of(model, shape, len(shape), units, units.size**2)
    chain = nearest_states(field, field.padded(units.inward(first)))
    softness = temperature / (float(field.weights.max(initial=0)) or 1)
    with start_job(workers, progress) as job:
        GIBBS.finish(job)
        if np.isnan(field.energy(chain)):
            raise ValueError("The prior's function gives NaN where the chain starts.")
        stride = softness if model.potential in ("tv", "huber") and softness > (model.delta or 0) else softness**0.5
        sweep(field, colouring, chain, np.full(sweeps, temperature), stride, key_from(chance), job)
    drawn = field.inner(chain).reshape(shape)
    return values[np.searchsorted(field.states, drawn)] if values.size else drawn


def _checked_shape(shape: Any) -> tuple[int, ...]:
    lengths = tuple(shape) if np.iterable(shape) else (shape,)
    if not 0 < len(lengths) <= 3 or not all(map(Number("", whole=True).accepts, lengths)):
        raise ValueError(f"shape must be one to three whole numbers above 0, got {shape!r}.")
    return tuple(map(int, lengths))
