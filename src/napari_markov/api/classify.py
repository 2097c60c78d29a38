"""`classify`."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.channels import ChannelAxis, Channels, Scene, scene_of
from napari_markov.api.denoise import denoise
from napari_markov.api.method import AS_INPUT, PROBABILITIES, SIZES, Method, Output
from napari_markov.core.arrays import Array, Bools, Floats
from napari_markov.core.options import Choice, Number, Painting, Picture, Progress, Spacing, Switch, Workers, described
from napari_markov.gibbs.intensities import Intensities
from napari_markov.gibbs.results import ClassifyResult

if TYPE_CHECKING:
    from napari_markov.core.job import Job

_WORKING_BYTES, _BYTES_A_CLASS = 50, 12
_STRENGTH = 0.8  # of the denoiser: more blurs thin layers of tissue, and the field smooths too
_SMALLEST_BACKGROUND = 9  # pixels; rounded noise makes lone zeros

_IMAGE = Picture("An image or a volume, of one channel or several.", "image", colour=True)
_CLASSES = Number(
    "3 for fluid, grey and white matter; 2 for water and land.", "classes", minimum=2, maximum=32, whole=True
)
_MASK = Painting(
    "Non-zero where to classify. A whole head needs a brain mask. Unset, exact zeros around the data are outside.",
    "mask",
)
_BIAS = Switch("Estimate a smooth gain, as an MRI coil has. Speckled or signed images never get one.", "bias field")
_METHOD = Choice(
    "What a voxel tells its neighbours: its expected fractions, its likeliest state, or a random one while cooling.",
    "method",
    advanced=True,
    choices=("mean-field", "icm", "annealing"),
)


@described
def classify(
    image: Annotated[ArrayLike, _IMAGE],
    classes: Annotated[int, _CLASSES] = 3,
    *,
    channels: Channels = None,
    channel_axis: ChannelAxis = None,
    spacing: Spacing = None,
    mask: Annotated[ArrayLike | None, _MASK] = None,
    bias: Annotated[bool, _BIAS] = True,
    method: Annotated[str, _METHOD] = "mean-field",
    workers: Workers = None,
    progress: Progress = None,
) -> ClassifyResult:
    """Divide an image into classes, such as tissues, without strokes.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    ClassifyResult

    References
    ----------
    Y. Zhang, M. Brady and S. Smith, "Segmentation of brain MR images through a hidden Markov random field model and the
    expectation-maximization algorithm", IEEE Transactions on Medical Imaging, 2001.

    Examples
    --------
    >>> import numpy as np, napari_markov as nm
    >>> truth = 1 + np.kron(np.arange(16).reshape(4, 4) % 3, np.ones((20, 20)))
    >>> result = nm.classify(np.random.default_rng(0).normal(100 * truth, 20), 3)
    >>> result.means.round(-1).tolist(), bool(np.mean(result.labels == truth) > 0.99)
    ([100.0, 200.0, 300.0], True)
    """
    from napari_markov.core.job import start_job
    from napari_markov.gibbs.classifying import Classification

    classes = int(classes)
    scene = scene_of(image, channels, channel_axis, mask, spacing, _WORKING_BYTES + _BYTES_A_CLASS * classes)
    inside = scene.valid if mask is not None else _without_background(scene, classes)
    zeros = int(np.count_nonzero(scene.valid) - np.count_nonzero(inside))
    count, shape = len(scene.channels), scene.layout.shape
    labels, means = np.zeros(shape, np.uint8), np.full((classes, count), np.nan)
    with start_job(workers, progress) as job:
        box = _box_of(inside)
        if inside.any():
            inside = np.ascontiguousarray(inside[box])
            part = job.part(0.5 / count)
            cleaned = [_intensities(scene, channel[box], inside, bias, workers, part) for channel in scene.channels]
            fractions, gains, found = Classification(cleaned, inside, scene.voxel, classes).run(method, job.part(0.5))
            means = np.array([channel.original(column) for channel, column in zip(cleaned, found.T, strict=True)]).T
            labels[box] = _likeliest(fractions)
        else:
            fractions, gains = np.empty((classes, 0, 0, 0), np.float32), np.empty((count, 0, 0, 0), np.float32)
    margins = [(0, 0), *((part.start, length - part.stop) for part, length in zip(box, shape, strict=True))]
    fractions, gains = (
        scene.layout.outward(np.pad(part, margins, constant_values=np.nan)) for part in (fractions, gains)
    )
    source, only = tuple(map(scene.layout.outward, scene.channels)), 0 if count == 1 else slice(None)
    return ClassifyResult(scene.layout.outward(labels), fractions, gains[only], means[:, only], zeros, source)


CLASSIFY = Method(
    classify,
    Output("classes", "labels", labels=True),
    (
        PROBABILITIES,
        Output("bias", "bias", "The gain that was found.", beneath=True),
        Output("corrected", "corrected", "The image without its bias.", units=AS_INPUT),
        SIZES,
    ),
)


def _intensities(
    scene: Scene, channel: Array, inside: Bools, bias: bool, workers: int | None, job: "Job"
) -> Intensities:
    axes = tuple(axis for axis in range(3) if inside.shape[axis] > 1) or (2,)
    options: dict[str, Any] = {"axes": axes, "spacing": tuple(scene.voxel.tolist()), "workers": workers}
    result = denoise(channel, mask=inside, method="fast", strength=_STRENGTH, progress=job.callback(), **options)
    return Intensities(channel, result.image, inside, result.domain, bias)


def _without_background(scene: Scene, classes: int) -> Bools:
    """Less the regions of exact zeros that reach the edge or no-data, unless too few levels would be left."""
    from napari_markov.inference.regions import label_regions, region_sizes

    blank = np.logical_and.reduce([channel == 0 for channel in scene.channels]) | ~scene.valid
    if not blank.any() or (not blank.all() and _has_fewer_levels(scene.channels[0][~blank], classes)):
        return scene.valid
    regions, count = label_regions(blank)
    is_background = np.zeros(count + 1, bool)
    for axis in np.flatnonzero(np.greater(regions.shape, 1)):
        is_background[regions.take([0, -1], axis)] = True
    is_background[regions[~scene.valid]] = True
    is_background &= region_sizes(regions, count) >= _SMALLEST_BACKGROUND
    is_background[0] = False
    return np.asarray(scene.valid & ~is_background[regions])


def _has_fewer_levels(values: Array, count: int) -> bool:
    return np.unique(values[:: values.size // 1000 | 1]).size < count and np.unique(values).size < count


def _box_of(inside: Bools) -> tuple[slice, ...]:
    present = [np.flatnonzero(inside.any(axis=tuple({0, 1, 2} - {axis}))) for axis in range(3)]
    return tuple(slice(at[0], at[-1] + 1) if at.size else slice(0, 0) for at in present)


def _likeliest(fractions: Floats) -> Array:
    labels, most = np.zeros(fractions.shape[1:], np.uint8), np.full(fractions.shape[1:], -1, np.float32)
    for label, shares in enumerate(fractions, 1):  # argmax along a first axis would copy them all
        labels[shares > most] = label
        np.fmax(most, shares, out=most)
    return labels
