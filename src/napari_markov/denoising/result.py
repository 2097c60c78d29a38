"""What `denoise` returns."""

from dataclasses import dataclass, field

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.core.lazy import is_lazy


@dataclass(frozen=True)
class DenoiseResult:
    """A denoised image, and the noise that was given or found. `denoise` accepts `sigma` and `looks` back.

    Attributes
    ----------
    image : array of float or complex
        In the input's shape and units; NaN at no-data. It has double precision if the input had.
    noise : str
        ``"rician"``, ``"gaussian"`` or ``"speckle"``.
    domain : str or None
        For speckle, what the values were taken to be.
    sigma : float, array or None
        The noise's standard deviation (for a magnitude or complex image, that of each of its two parts): a number, one
        for each image of a stack, or a map of the input's shape where it varies. None for speckle.
    looks : float, array or None
        For speckle: a number, or one for each image of a stack.
    source : array
        The input.
    """

    image: Array = field(repr=False)
    noise: str
    domain: str | None
    sigma: float | Array | None
    looks: float | Array | None
    source: Array = field(repr=False)

    @property
    def removed(self) -> Array:
        """The input less the result. Anatomy or terrain that shows here was taken for noise."""
        return self.source - self.image

    def summary(self) -> str:
        """One line on what was found."""
        found = self.looks if self.sigma is None else self.sigma
        if is_lazy(found):
            return f"{self.noise.capitalize()} noise, of a level found for each part."
        levels = np.asarray(found)
        low, high = levels.min(), levels.max()
        level = f"{low:.3g}" if f"{low:.3g}" == f"{high:.3g}" else f"{low:.3g} to {high:.3g}"
        return (
            f"Speckle of {level} looks, as {self.domain}."
            if self.noise == "speckle"
            else f"{self.noise.capitalize()} noise, sigma {level}."
        )
