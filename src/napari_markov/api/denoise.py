"""`denoise`."""

from collections.abc import Sequence
from math import prod
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.method import AS_INPUT, Method, Output
from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import as_floats, as_marks, as_numbers, check_memory, check_range, image_shape
from napari_markov.core.options import (
    AxisNumbers,
    Choice,
    Lengths,
    Levels,
    Mask,
    Number,
    Picture,
    Progress,
    Workers,
    described,
)
from napari_markov.core.stacks import Stack, check_spacing, is_stacked_last, named_axes
from napari_markov.denoising.result import DenoiseResult

_WORKING_BYTES, _RESULT_BYTES = 50, 12  # for each voxel of one image, and of the stack

_IMAGE = Picture("An image, a volume, or a stack of either: real or complex, but not wrapped phase.", "image")
_NOISE = Choice(
    "'rician' for MRI magnitude, 'gaussian', or 'speckle' for SAR. When unset, it is told from the data.",
    "noise",
    choices=("rician", "gaussian", "speckle"),
)
_STRENGTH = Number(
    "Above 1 smooths more, and below 1 keeps more grain.", "strength", minimum=0.25, maximum=3, slider=True
)
_DOMAIN = Choice(
    "What the values of a speckled image are. Unset is 'intensity', or 'dB' for values typical of that; "
    "setting it implies speckle.",
    "domain (speckle)",
    advanced=True,
    choices=("intensity", "amplitude", "dB"),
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
_AXES = AxisNumbers(
    "The two or three spatial axes; any others are a stack of independent images. Unless a file gives them, three "
    "dimensions are a volume, or with speckle a stack.",
    "image axes",
    advanced=True,
)
_METHOD = Choice(
    "'default' is empirical Bayes on groups of similar patches, and 'fast' its first stages. 'icer' is the published "
    "algorithm, for Rician or Gaussian noise.",
    "method",
    advanced=True,
    choices=("default", "fast", "icer"),
)


@described
def denoise(
    image: Annotated[ArrayLike, _IMAGE],
    *,
    noise: Annotated[str | None, _NOISE] = None,
    strength: Annotated[float, _STRENGTH] = 1,
    domain: Annotated[str | None, _DOMAIN] = None,
    sigma: Annotated[ArrayLike | None, _SIGMA] = None,
    looks: Annotated[ArrayLike | None, _LOOKS] = None,
    coils: Annotated[int, _COILS] = 1,
    mask: Mask = None,
    spacing: Annotated[Sequence[float] | None, _SPACING] = None,
    axes: Annotated[int | Sequence[int] | None, _AXES] = None,
    method: Annotated[str, _METHOD] = "default",
    workers: Workers = None,
    progress: Progress = None,
) -> DenoiseResult:
    """Remove the noise from an MRI or SAR image or volume, or from each one in a stack.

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
    from napari_markov.denoising.levels import looks_like_decibels
    from napari_markov.denoising.series import Volumes, check_not_phase, denoise_series, kind_of_noise

    shape = image_shape("image", image)
    if axes is None and len(shape) > 3:
        raise ValueError(
            f"image has shape {shape}: give axes, the spatial axes, such as axes={tuple(range(len(shape)))[-3:]}."
        )
    stack = Stack(shape, tuple(range(len(shape))) if axes is None else named_axes(axes, shape))
    check_spacing(spacing, stack)
    check_memory("image", shape, _WORKING_BYTES * prod(stack.image_shape) + _RESULT_BYTES * prod(shape))
    values = as_floats(as_numbers("image", image, complex_allowed=True))
    valid = np.isfinite(values)
    noise = _implied_noise(noise, values.dtype.kind == "c", domain, sigma, looks, coils)
    marks = None if mask is None else as_marks("mask", mask)
    if marks is not None:
        planes = Stack(shape, stack.axes[-marks.ndim :]) if axes is None and marks.ndim == 2 else stack
        valid &= planes.spread("mask", marks)
    if values.dtype.kind != "c":
        check_not_phase(values, valid)
    could_be_speckle = sigma is None and (len(stack.axes) < 3 or (axes is None and spacing is None))
    if could_be_speckle and domain is None and noise in (None, "speckle") and looks_like_decibels(values[valid]):
        noise, domain = "speckle", "dB"
    if noise is None:
        noise = kind_of_noise(values, valid, Volumes(stack, spacing))
        noise = "rician" if noise == "speckle" and not could_be_speckle else noise
    if noise == "speckle" and axes is None and len(shape) == 3 and 1 not in shape:
        stack, spacing = Stack(shape, (0, 1) if is_stacked_last(shape) else (1, 2)), None
    _check_values(values, valid, noise, domain, method, coils)
    volumes = Volumes(stack, spacing)
    settings = Settings(noise, method, domain or "intensity", coils, float(strength), volumes.thickness)
    with start_job(workers, progress) as job:
        if method != "icer":
            DENOISING.finish(job)
        return denoise_series(values, valid, looks if noise == "speckle" else sigma, volumes, settings, job)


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
)


def _implied_noise(
    noise: str | None, is_complex: bool, domain: str | None, sigma: Any, looks: Any, coils: int
) -> str | None:
    """The kind that was named, or that other options belong to."""
    claims = {"noise": noise, "domain": domain and "speckle", "looks": None if looks is None else "speckle"}
    claims |= {"coils": "rician" if coils > 1 else None}
    given = {name: kind for name, kind in claims.items() if kind}
    if len(set(given.values())) > 1 or (sigma is not None and "speckle" in given.values()):
        names = " and ".join([*given, *["sigma"] * (sigma is not None)])
        raise ValueError(
            f"{names} disagree: domain and looks are for speckle, coils for Rician noise, sigma not for speckle."
        )
    kind = next(iter(given.values()), None)
    if is_complex and kind == "speckle":
        raise ValueError("image must be real for speckle, got complex values: pass their squared magnitude.")
    return "gaussian" if is_complex else kind  # the noise under a Rician magnitude is Gaussian


def _check_values(values: Array, valid: Bools, noise: str, domain: str | None, method: str, coils: int) -> None:
    if method == "icer" and (noise == "speckle" or coils > 1):
        raise ValueError("method 'icer' is for Gaussian noise, or Rician noise of one coil: use the default method.")
    if noise == "speckle" and domain != "dB" and np.count_nonzero(valid & (values < 0)) > 0.05 * valid.sum():
        check_range("image", values, valid, 0, np.inf, "speckle is never negative, so for decibels set domain to dB")
    if noise == "rician":
        # Interpolation leaves a magnitude a little below zero in places.
        highest = np.max(values, where=valid, initial=0)
        check_range(
            "image", values, valid, -0.1 * highest, np.inf, "a magnitude is not negative, so set noise to gaussian"
        )
