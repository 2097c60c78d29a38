"""The input of the functions that remove noise: a stack of images, and the kind of noise in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import as_floats, as_marks, check_range
from napari_markov.core.options import AxisNumbers, Choice
from napari_markov.core.stacks import Stack, check_spacing, is_stacked_last, named_axes

if TYPE_CHECKING:
    from napari_markov.denoising.series import Volumes

NOISE = Choice(
    "'rician' for MRI magnitude, 'gaussian', or 'speckle' for SAR. When unset, it is told from the data.",
    "noise",
    choices=("rician", "gaussian", "speckle"),
)
DOMAIN = Choice(
    "What the values of a speckled image are. Unset is 'intensity', or 'dB' for values typical of that; "
    "setting it implies speckle.",
    "domain (speckle)",
    advanced=True,
    choices=("intensity", "amplitude", "dB"),
)
AXES = AxisNumbers(
    "The two or three spatial axes; any others are a stack of independent images. Unless a file gives them, three "
    "dimensions are a volume, or with speckle a stack.",
    "image axes",
    advanced=True,
)


@dataclass(frozen=True)
class Noisy:
    values: Array
    valid: Bools
    volumes: "Volumes"
    spacing: Sequence[float] | None
    noise: str
    domain: str | None


def stack_of(shape: tuple[int, ...], axes: Any) -> Stack:
    if axes is None and len(shape) > 3:
        raise ValueError(
            f"image has shape {shape}: give axes, the spatial axes, such as axes={tuple(range(len(shape)))[-3:]}."
        )
    return Stack(shape, tuple(range(len(shape))) if axes is None else named_axes(axes, shape))


def noisy_stack(
    image: Array,
    noise: str | None,
    domain: str | None,
    sigma: Any,
    looks: Any,
    coils: int,
    masks: Mapping[str, Any],
    spacing: Sequence[float] | None,
    axes: Any,
) -> Noisy:
    """`masks` are non-zero where the data is valid, by the name of their argument."""
    from napari_markov.denoising.levels import looks_like_decibels
    from napari_markov.denoising.series import Volumes, check_not_phase, is_signed, kind_of_noise

    shape, stack = image.shape, stack_of(image.shape, axes)
    check_spacing(spacing, stack)
    values = as_floats(image)
    valid = np.isfinite(values)
    noise = _implied_noise(noise, values.dtype.kind == "c", domain, sigma, looks, coils)
    for name, marks in ((name, as_marks(name, mask)) for name, mask in masks.items() if mask is not None):
        valid &= spread_mask(name, marks, stack, axes)
    if values.dtype.kind != "c":
        check_not_phase(values, valid)
    could_be_speckle = sigma is None and (len(stack.axes) < 3 or (axes is None and spacing is None))
    if could_be_speckle and domain is None and noise in (None, "speckle") and looks_like_decibels(values[valid]):
        noise, domain = "speckle", "dB"
    if noise is None:
        noise = kind_of_noise(values, valid, Volumes(stack, spacing))
        noise = "rician" if noise == "speckle" and not could_be_speckle else noise
        if stack.count > 1 and noise != "gaussian" and is_signed(values, valid):  # in another image than the one tried
            noise = "gaussian"
    if noise == "speckle" and axes is None and len(shape) == 3 and 1 not in shape:
        stack, spacing = Stack(shape, (0, 1) if is_stacked_last(shape) else (1, 2)), None
    _check_values(values, valid, noise, domain)
    return Noisy(values, valid, Volumes(stack, spacing), spacing, noise, domain)


def spread_mask(name: str, marks: Array, stack: Stack, axes: Any) -> Array:
    """Until the kind of noise says whether three axes are a stack, a plane may serve them."""
    planes = Stack(stack.shape, stack.axes[-2:]) if axes is None and marks.ndim == 2 else stack
    return planes.spread(name, marks)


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


def _check_values(values: Array, valid: Bools, noise: str, domain: str | None) -> None:
    from napari_markov.denoising.series import is_signed

    if noise == "speckle" and domain != "dB" and np.count_nonzero(valid & (values < 0)) > 0.05 * valid.sum():
        check_range("image", values, valid, 0, np.inf, "speckle is never negative, so for decibels set domain to dB")
    if noise == "rician" and is_signed(values, valid):
        check_range("image", values, valid, 0, np.inf, "a magnitude is not negative, so set noise to gaussian")
