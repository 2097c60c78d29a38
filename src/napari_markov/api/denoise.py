"""`denoise`."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.method import AS_INPUT, Method, Output
from napari_markov.api.noisy import AXES, DOMAIN, NOISE, Noisy, noisy_stack, spread_mask, stack_of
from napari_markov.chunked import is_chunked
from napari_markov.core.checks import as_numbers, check_memory, image_shape
from napari_markov.core.describing import described
from napari_markov.core.lazy import as_lazy, as_lazy_marks, keeps_laziness
from napari_markov.core.options import Choice, Lengths, Levels, Mask, Number, Picture, Progress, Workers
from napari_markov.core.stacks import Stack, check_spacing, voxel_sizes
from napari_markov.denoising.result import DenoiseResult

if TYPE_CHECKING:
    from napari_markov.core.job import Job
    from napari_markov.denoising.image import Settings

_WORKING_BYTES, _RESULT_BYTES = 50, 12  # for each voxel of one image, and of the stack

_IMAGE = Picture("An image, a volume, or a stack of either: real or complex, but not wrapped phase.", "image")
_STRENGTH = Number(
    "Above 1 smooths more, and below 1 keeps more grain.", "strength", minimum=0.25, maximum=3, slider=True
)
_SIGMA = Levels(
    "The noise's standard deviation in the image's units; for a magnitude, that of the complex data behind it. A "
    "number, or in Python one for each stacked image, or a map. Estimated when unset, as a map if it varies.",
    "sigma (data units)",
    advanced=True,
)
_LOOKS = Levels(
    "Equivalent looks of the speckle: a number, or in Python one for each stacked image. Estimated when unset.",
    "looks (speckle)",
    advanced=True,
    minimum=0.5,
)
_COILS = Number(
    "Coils whose magnitudes were summed in squares, which makes Rician noise non-central chi.",
    "coils (Rician)",
    advanced=True,
    maximum=256,
    whole=True,
)
_SPACING = Lengths("Voxel size along each spatial axis. Thick slices get flatter patches.")
_METHOD = Choice(
    "'default' is empirical Bayes on groups of similar patches, and 'fast' its first stages. 'icer' is the published "
    "algorithm, for Rician or Gaussian noise.",
    "method",
    advanced=True,
    choices=("default", "fast", "icer"),
)


@described
@keeps_laziness
def denoise(
    image: Annotated[ArrayLike, _IMAGE],
    *,
    noise: Annotated[str | None, NOISE] = None,
    strength: Annotated[float, _STRENGTH] = 1,
    domain: Annotated[str | None, DOMAIN] = None,
    sigma: Annotated[ArrayLike | None, _SIGMA] = None,
    looks: Annotated[ArrayLike | None, _LOOKS] = None,
    coils: Annotated[int, _COILS] = 1,
    mask: Mask = None,
    spacing: Annotated[Sequence[float] | None, _SPACING] = None,
    axes: Annotated[int | Sequence[int] | None, AXES] = None,
    method: Annotated[str, _METHOD] = "default",
    workers: Workers = None,
    progress: Progress = None,
) -> DenoiseResult:
    """Remove the noise from an MRI or SAR image or volume, or from each one in a stack.

    A Dask or Zarr image gives Dask arrays.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    DenoiseResult
        Rician bias is removed, and speckle keeps its mean intensity. A zeroed background stays zero.

    References
    ----------
    S. P. Awate and R. T. Whitaker, "Feature-preserving MRI denoising: a nonparametric empirical Bayes approach", IEEE
    Transactions on Medical Imaging, 2007.

    Examples
    --------
    >>> import numpy as np, napari_markov as nm
    >>> truth = np.kron(np.eye(4), np.ones((24, 24)))
    >>> result = nm.denoise(truth + np.random.default_rng(0).normal(0, 0.2, truth.shape))
    >>> result.noise, round(result.sigma, 2), bool((result.image - truth).std() < 0.03)
    ('gaussian', 0.2, True)
    """
    from napari_markov.core.job import start_job
    from napari_markov.denoising.compilation import DENOISING
    from napari_markov.denoising.image import Settings
    from napari_markov.denoising.series import denoise_series

    shape = image_shape("image", image)
    stack = stack_of(shape, axes)

    def told(values: Any, mask: Any, spacing: Any, axes: Any) -> tuple[Noisy, Settings]:
        noisy = noisy_stack(values, noise, domain, sigma, looks, coils, {"mask": mask}, spacing, axes)
        if method == "icer" and (noisy.noise == "speckle" or coils > 1):
            raise ValueError(
                "method 'icer' is for Gaussian noise, or Rician noise of one coil: use the default method."
            )
        thickness = noisy.volumes.thickness
        return noisy, Settings(noisy.noise, method, noisy.domain or "intensity", coils, float(strength), thickness)

    with start_job(workers, progress) as job:
        if is_chunked(image, stack):
            return _lazily(image, mask, stack, spacing, axes, told, {"sigma": sigma, "looks": looks}, workers, job)
        needed = _WORKING_BYTES * prod(stack.image_shape) + _RESULT_BYTES * prod(shape)
        check_memory("image", shape, needed, can_chunk=True)
        noisy, settings = told(as_numbers("image", image, complex_allowed=True), mask, spacing, axes)
        if method != "icer":
            DENOISING.finish(job)
        level = looks if noisy.noise == "speckle" else sigma
        return denoise_series(noisy.values, noisy.valid, level, noisy.volumes, settings, job)


def _lazily(
    image: Any,
    mask: Any,
    stack: Stack,
    spacing: Sequence[float] | None,
    axes: Any,
    told: Callable[..., tuple[Noisy, "Settings"]],
    levels: dict[str, Any],
    workers: int | None,
    job: "Job",
) -> DenoiseResult:
    """The kind of noise is told from a sample of one image."""
    from napari_markov.chunked.denoising import HALO, denoise_lazily, first_sample
    from napari_markov.chunked.tiling import Tiling, dimensions

    check_spacing(spacing, stack)
    values = as_lazy("image", image, complex_allowed=True)
    valid = np.isfinite(values)
    if mask is not None:
        valid &= spread_mask("mask", as_lazy_marks("mask", mask), stack, axes)
    sample, sizes = (
        first_sample(values, valid, stack),
        None if spacing is None else voxel_sizes(spacing, stack).tolist(),
    )
    noisy, settings = told(*sample, sizes, None if axes is None else range(len(stack.axes)))
    images = Stack(stack.shape, tuple(stack.axes[axis] for axis in noisy.volumes.stack.axes))
    tiling = Tiling.over(images, HALO[dimensions(images.image_shape)])
    level = levels["looks" if noisy.noise == "speckle" else "sigma"]
    return denoise_lazily(values, valid, level, tiling, noisy.spacing, settings, workers, job)


DENOISE = Method(
    denoise,
    Output("denoised", "image", units=AS_INPUT),
    (
        Output(
            "removed",
            "removed",
            "The input less the result. It should show no anatomy or terrain.",
            units=AS_INPUT,
            beneath=True,
        ),
    ),
    refuses={"phase": "is wrapped phase: unwrap it first, or denoise the complex data that it came from"},
    takes_chunks=True,
)
