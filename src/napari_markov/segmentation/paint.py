"""The strokes as the patches see them, and what they say of each class's looks."""

import numpy as np
from scipy.spatial.distance import cdist

from napari_markov.core.arrays import Array, Floats
from napari_markov.inference.mixtures import parzen, window
from napari_markov.segmentation.patchwork import Patchwork
from napari_markov.segmentation.strokes import Strokes

SAMPLES = 160  # patches or pixels that stand for a class, or for the image
_HELD_OUT = 200  # samples in all
_UNSEEN = 8  # one painted patch shows none of its class's variety, so this many usual contrasts, squared, stand in


class Paint:
    """Arrays over classes have the classes first. A patch's looks are its colour and its textures."""

    def __init__(self, patchwork: Patchwork, colours: Floats, strokes: Strokes, usual_contrast: float) -> None:
        totals = strokes.totals(colours, patchwork.owners, patchwork.block, patchwork.lattice.size)
        totals = totals[:, patchwork.used].transpose(0, 2, 1).copy()
        pixels = totals[:, -1]
        painted = totals[:, :-1] / np.maximum(pixels, 1)[:, None]
        self.fractions = pixels / np.maximum(pixels.sum(axis=0), 1)  # of each patch's paint
        self.shares = np.sqrt(pixels) / np.sqrt(pixels).sum(axis=1, keepdims=True)  # of each class's
        self.marked = np.flatnonzero(pixels.any(axis=0))

        # A stroke on something thinner than a patch tells its colour better than the patch does.
        self.colours = patchwork.centres[:, patchwork.used]
        self.colours[:, self.marked] = painted[pixels[:, self.marked].argmax(axis=0), :, self.marked].T
        self.looks = np.concatenate([self.colours, patchwork.textures])

        self.means = np.einsum("kcp,kp->kc", painted, self.shares)
        within = float(np.einsum("kcp,kp->", (painted - self.means[..., None]) ** 2, self.shares)) / len(pixels)
        within += float(np.mean(_UNSEEN / np.count_nonzero(pixels, axis=1))) * usual_contrast**2 + 1e-6
        self.overlap = within / (within + float(self.means.var(axis=0).sum()))
        self.width = 0.08 + 0.3 * within**0.5  # the difference of looks that matters

        self._picks, self._repeats = zip(*map(draw_evenly, self.shares), strict=True)
        self._samples = [
            np.concatenate([painted[k][:, at], patchwork.textures[:, at]]) for k, at in enumerate(self._picks)
        ]
        self._positions = patchwork.positions

    def likeness(self, index: int, points: Floats, widths: float = 1) -> Floats:
        """A class's log density, at looks or at colours alone."""
        return parzen(points, self._samples[index][: len(points)], self._repeats[index], widths * self.width)

    def confusion(self, far: float) -> float:
        """How often a painted patch would be taken for another class by its looks, given only paint this far off."""
        count = len(self._picks)
        kept = [np.arange(0, at.size, -(-at.size // max(_HELD_OUT // count, 2))) for at in self._picks]
        looks = np.concatenate([samples.T[k] for samples, k in zip(self._samples, kept, strict=True)])
        places = np.concatenate([self._positions.T[at[k]] for at, k in zip(self._picks, kept, strict=True)])
        members = np.repeat(np.eye(count) / [k.size for k in kept], [k.size for k in kept], axis=0)
        # A class with no paint far off falls back on its near paint, and then on the patch itself.
        allowed = (cdist(places, places) > far) + 1e-3 * (1 - np.eye(len(places))) + 1e-9
        odds = (window(cdist(looks, looks, "sqeuclidean"), self.width) * allowed) @ members / (
            allowed @ members
        ) + 1e-30
        return max(1 - float(np.sum(odds / odds.sum(axis=1, keepdims=True) * members)) / count, 0)


def draw_evenly(weights: Floats) -> tuple[Array, Array]:
    """Patches drawn by weight, and how often each was drawn."""
    reached = np.cumsum(weights, dtype=float)
    return np.unique(np.searchsorted(reached, (np.arange(SAMPLES) + 0.5) * (reached[-1] / SAMPLES)), return_counts=True)
