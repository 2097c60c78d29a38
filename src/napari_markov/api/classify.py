"""`classify`."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.channels import ChannelAxis, Channels, Scene, scene_of
from napari_markov.api.denoise import denoise
from napari_markov.api.method import AS_INPUT, PROBABILITIES, SIZES, Method, Output
from napari_markov.core.arrays import Array, Bools
from napari_markov.core.describing import described
from napari_markov.core.lazy import is_lazy, keeps_laziness
from napari_markov.core.options import Choice, Number, Painting, Picture, Progress, Spacing, Switch, Workers
from napari_markov.core.volumes import bounding_box, by_bands
from napari_markov.denoising.result import DenoiseResult
from napari_markov.gibbs.results import ClassifyResult

if TYPE_CHECKING:
    from napari_markov.core.job import Job
    from napari_markov.gibbs.learning import Denoiser, Options

_WORKING_BYTES, _BYTES_A_CLASS = 50, 12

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
@keeps_laziness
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
    """Divide an image into classes, such as tissues, without strokes. A Dask or Zarr image gives Dask arrays.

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
    from napari_markov.gibbs.learning import Options

    classes = int(classes)
    scene = scene_of(image, channels, channel_axis, mask, spacing, _WORKING_BYTES + _BYTES_A_CLASS * classes, True)
    options = Options(classes, bias, method, workers, drops_zeros=mask is None)
    denoised, zeros = partial(_denoised, scene.voxel, workers), None
    with start_job(workers, progress) as job:
        if is_lazy(scene.valid):
            from napari_markov.chunked.classifying import classify_lazily

            *images, means = classify_lazily(scene.channels, scene.valid, scene.voxel, denoised, options, job)
        else:
            *images, means, zeros = _in_memory(scene, denoised, options, job)
    labels, fractions, gains = map(scene.layout.outward, images)
    source, only = tuple(map(scene.layout.outward, scene.channels)), 0 if len(gains) == 1 else slice(None)
    return ClassifyResult(labels, fractions, gains[only], means[:, only], zeros, source)


CLASSIFY = Method(
    classify,
    Output("classes", "labels", labels=True),
    (
        PROBABILITIES,
        Output("bias", "bias", "The gain that was found.", beneath=True),
        Output("corrected", "corrected", "The image without its bias.", units=AS_INPUT),
        replace(SIZES, help=f"{SIZES.help} It sums fractions of voxels, and so differs from a count of labels."),
    ),
    takes_chunks=True,
)


def _denoised(voxel: Array, workers: int | None, channel: Array, inside: Bools, job: "Job") -> DenoiseResult:
    from napari_markov.gibbs.classifying import STRENGTH

    axes = tuple(axis for axis in range(3) if inside.shape[axis] > 1) or (2,)
    options: dict[str, Any] = {"axes": axes, "spacing": tuple(voxel.tolist()), "workers": workers}
    return denoise(channel, mask=inside, method="fast", strength=STRENGTH, progress=job.callback(), **options)


def _in_memory(
    scene: Scene, denoised: "Denoiser", options: "Options", job: "Job"
) -> tuple[Array, Array, Array, Array, int]:
    """Labels, fractions, gains, means, and the number of zeros that were left out."""
    from napari_markov.gibbs.background import has_fewer_levels, without_background
    from napari_markov.gibbs.classifying import likeliest
    from napari_markov.gibbs.learning import learn

    classes, count, shape, inside = options.classes, len(scene.channels), scene.layout.shape, scene.valid
    if options.drops_zeros and not has_fewer_levels(scene.channels, inside, classes):
        inside = without_background(scene.channels, inside)
    zeros = int(np.count_nonzero(scene.valid) - np.count_nonzero(inside))
    box = bounding_box(inside) or (slice(0, 0),) * 3
    labels, means = np.zeros(shape, np.uint8), np.full((classes, count), np.nan)
    fractions, gains = np.empty((classes, 0, 0, 0), np.float32), np.empty((count, 0, 0, 0), np.float32)
    if inside.any():
        inside, raws = np.ascontiguousarray(inside[box]), [channel[box] for channel in scene.channels]
        coordinates = [np.linspace(-1, 1, length) for length in inside.shape]
        model, fractions, gains = learn(raws, inside, scene.voxel, coordinates, denoised, options, job)
        labels[box], means = by_bands(likeliest, fractions, job=job), model.means()
    margins = [(0, 0), *((part.start, length - part.stop) for part, length in zip(box, shape, strict=True))]
    if np.any(margins):
        fractions, gains = job.part(0).map(
            lambda part: np.pad(part, margins, constant_values=np.nan), (fractions, gains)
        )
    return labels, fractions, gains, means, zeros
