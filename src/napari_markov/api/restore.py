"""`restore`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from numbers import Integral
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.method import AS_INPUT, Method, Output
from napari_markov.api.noisy import AXES, DOMAIN, NOISE, noisy_stack
from napari_markov.api.priors import Delta, Neighbours, PriorName, Rng, States, key_from, prior_of
from napari_markov.core.arrays import Array
from napari_markov.core.checks import as_marks, as_numbers, check_memory, image_shape, value_range
from napari_markov.core.describing import described
from napari_markov.core.domains import Domain
from napari_markov.core.options import Callback, Choice, Lengths, Number, Painting, Picture, Progress, Spacing, Workers
from napari_markov.core.stacks import voxel_sizes
from napari_markov.gibbs.prior import Prior
from napari_markov.gibbs.results import RestoreResult

_WORKING_BYTES, _BYTES_A_DIRECTION = 50, 16
_NEED_NO_NOISE = ("tv", "quadratic", "curvature")  # once their weight is given
_SWEEPS, _MOST_ITERATIONS = 500, 2000

_IMAGE = Picture("An image, a volume, or a stack of either. NaN is a hole.", "image")
_HOLES = Painting("Non-zero where the image is to be filled in from the prior.", "holes")
_MASK = Painting("Non-zero where the data is valid. The rest is filled in.", "mask", advanced=True)
_WEIGHT = Number("Of the prior; more is smoother. By default it follows from the noise.", "weight")
_SIGMA = Number(
    "The noise's standard deviation in the image's units. Estimated when unset.", "sigma (data units)", advanced=True
)
_LOOKS = Number("Equivalent looks of the speckle. Estimated when unset.", "looks (speckle)", advanced=True, minimum=0.5)
_METHOD = Choice(
    "'default' finds the global minimum of a convex or two-state problem, and otherwise a good local one. 'icm' moves "
    "one pixel at a time downhill, and 'annealing' also uphill while it cools.",
    "method",
    choices=("default", "icm", "annealing"),
)
_TEMPERATURES = Lengths(
    "The schedule of annealing, joined geometrically over its iterations. At 1 it samples the posterior.",
    "temperatures",
    advanced=True,
)
_ITERATIONS = Number(
    f"The sweeps of annealing ({_SWEEPS}), or the most that another method takes ({_MOST_ITERATIONS}).",
    "iterations",
    advanced=True,
    maximum=10**7,
    whole=True,
)
_TOLERANCE = Number("It stops when the energy falls by a smaller share in an iteration.", "tolerance", advanced=True)


@described
def restore(
    image: Annotated[ArrayLike, _IMAGE],
    *,
    holes: Annotated[ArrayLike | None, _HOLES] = None,
    prior: PriorName = "tv",
    weight: Annotated[float | None, _WEIGHT] = None,
    noise: Annotated[str | None, NOISE] = None,
    method: Annotated[str, _METHOD] = "default",
    mask: Annotated[ArrayLike | None, _MASK] = None,
    neighbours: Neighbours = None,
    delta: Delta = None,
    states: States = None,
    domain: Annotated[str | None, DOMAIN] = None,
    sigma: Annotated[float | None, _SIGMA] = None,
    looks: Annotated[float | None, _LOOKS] = None,
    spacing: Spacing = None,
    axes: Annotated[int | Sequence[int] | None, AXES] = None,
    temperatures: Annotated[Sequence[float], _TEMPERATURES] = (2, 0.05),
    iterations: Annotated[int | None, _ITERATIONS] = None,
    tolerance: Annotated[float, _TOLERANCE] = 1e-4,
    rng: Rng = 0,
    monitor: Annotated[Callable[[float], object] | None, Callback("Called with the energy at each iteration.")] = None,
    workers: Workers = None,
    progress: Progress = None,
) -> RestoreResult:
    """Find the most probable image under a Gibbs prior, and fill its holes.

    For Gaussian noise it minimises ``sum((x - image)**2) / 2 + weight * prior.energy(x)``. For speckle, the prior
    applies to the logarithm of the intensity.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    RestoreResult

    References
    ----------
    S. Geman and D. Geman, "Stochastic relaxation, Gibbs distributions, and the Bayesian restoration of images", IEEE
    Transactions on Pattern Analysis and Machine Intelligence, 1984.

    Examples
    --------
    >>> import numpy as np, napari_markov as nm
    >>> truth = np.kron(np.eye(3), np.ones((30, 30)))
    >>> image = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    >>> image[40:50, 40:50] = np.nan
    >>> bool((nm.restore(image).image - truth).std() < 0.04)
    True
    """
    from napari_markov.core.job import start_job
    from napari_markov.denoising.series import level_of_noise
    from napari_markov.gibbs.compilation import GIBBS
    from napari_markov.gibbs.restoring import Restoration, Settings

    model, shape = prior_of(prior, neighbours=neighbours, delta=delta), image_shape("image", image)
    check_memory("image", shape, prod(shape) * (_WORKING_BYTES + _BYTES_A_DIRECTION * (model.neighbours or 6) // 2))
    marks = {"mask": mask, "holes": None if holes is None else ~as_marks("holes", holes)}
    noisy = noisy_stack(as_numbers("image", image), noise, domain, sigma, looks, 1, marks, spacing, axes)
    stack, is_speckle, domain = noisy.volumes.stack, noisy.noise == "speckle", noisy.domain or "intensity"
    model = prior_of(model, states=states, spacing=None if noisy.spacing is None else voxel_sizes(noisy.spacing, stack))
    if not len(temperatures):
        raise ValueError("temperatures must hold at least one number above 0.")
    level = looks if is_speckle else sigma
    is_settled = weight and method == "default" and model.potential in _NEED_NO_NOISE and model.states is None
    if level is None and not (is_settled and noisy.noise == "gaussian"):
        level = level_of_noise(noisy.values, noisy.valid, noisy.volumes, noisy.noise, domain)
    order = (*stack.stacked_axes, *stack.axes)
    observed = (noisy.values if noisy.valid.all() else np.where(noisy.valid, noisy.values, np.nan)).transpose(order)
    scale = Domain()
    if is_speckle:  # a user's function is promised the plain logarithm
        scale = Domain.of_speckle(domain, 1 if callable(model.potential) else value_range(noisy.values, noisy.valid)[1])
    if model.states is not None:
        _check_states(model, noisy.values[noisy.valid], scale.is_power)
    restored, energies, converged, used = observed, np.zeros(1), True, _prior_in(scale, model)
    steps = np.linspace(0, len(temperatures) - 1, iterations or _SWEEPS)
    schedule = np.exp(np.interp(steps, range(len(temperatures)), np.log(temperatures)))
    most = _MOST_ITERATIONS if method == "annealing" else iterations or _MOST_ITERATIONS
    settings = Settings(
        noisy.noise, (level or 0) ** (-0.5 if is_speckle else 1), method, tolerance, most, schedule, key_from(rng)
    )
    with start_job(workers, progress) as job:
        if noisy.valid.any():
            GIBBS.finish(job)
            restoration = Restoration(scale.inward(observed), len(stack.axes), settings)
            used = restoration.complete(used, job)
            weight = weight or restoration.weight_for(used)
            values, energies, converged = restoration.run(used, weight, monitor or (lambda _: None), job)
            restored = scale.outward(values).astype(observed.dtype, copy=False)
            if stack.count > 1:  # an image without data is not filled from another
                restored[~noisy.valid.transpose(order).any(axis=tuple(range(-len(stack.axes), 0)))] = np.nan
    found = None if used.states is None else tuple(scale.outward(used.values).tolist())
    used = replace(used, states=found, limits=model.limits)
    levels = (None, level) if is_speckle else (level, None)
    return RestoreResult(
        restored.transpose(np.argsort(order)), energies, converged, used, weight or 0, noisy.noise, *levels
    )


def _prior_in(scale: Domain, prior: Prior) -> Prior:
    if prior.limits is not None:
        low, high = scale.inward(np.array(prior.limits), floor=0)
        prior = replace(prior, limits=(low, high))
    return prior if prior.states is None else replace(prior, states=tuple(scale.inward(prior.values.astype(float))))


def _check_states(prior: Prior, values: Array, is_power: bool) -> None:
    states = prior.values
    if is_power and states[0] <= 0:
        raise ValueError(f"states must be above 0 for speckle, got {prior.states!r}: list the values themselves.")
    middle, spread = (float(np.mean(values)), float(np.std(values))) if values.size else (states[0], 0)
    if isinstance(prior.states, Integral) and (abs(middle - states.mean()) > states.size or spread > 5 * states.size):
        raise ValueError(
            f"states={prior.states} means the values 0 to {states[-1]}, far from the image's: list the values "
            "themselves, or leave it unset for 'potts' to find them."
        )


RESTORE = Method(
    restore, Output("restored", "image", units=AS_INPUT), (), refuses={"phase": "is wrapped phase: unwrap it first"}
)
