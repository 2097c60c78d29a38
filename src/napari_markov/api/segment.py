"""`segment`, and its steps, of which the live widget repeats only the last."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_markov.api.channels import ChannelAxis, Channels, Scene, scene_of
from napari_markov.api.method import PROBABILITIES, SIZES, Method, Output
from napari_markov.core.arrays import Array, Bools
from napari_markov.core.checks import as_numbers, check_memory
from napari_markov.core.describing import described
from napari_markov.core.lazy import as_lazy, is_lazy, keeps_laziness
from napari_markov.core.options import Choice, Counts, Mask, Number, Picture, Progress, Scribbles, Spacing, Workers
from napari_markov.segmentation.result import SegmentResult

if TYPE_CHECKING:
    from napari_markov.core.job import Job
    from napari_markov.segmentation.labelling import Model
    from napari_markov.segmentation.strokes import Strokes

WORKING_BYTES = 24  # for each voxel, beside its channels and probabilities
_BYTES_A_CLASS = 10e6  # for the patches' cues
_MOST_CLASSES = 1000

_IMAGE = Picture("An image or a volume: grey, colour or of several channels, in any units.", "image", colour=True)
_SEEDS = Scribbles(
    "Strokes in the image's spatial shape: a whole number above 0 for each class, and 0 where nothing is painted.",
    "seeds",
)
_METHOD = Choice(
    "'default' weighs appearance, edges and distance from the strokes. 'dfrf' is the published model, and 'mixture' "
    "its layer 0; they go by appearance, wherever it is found.",
    "method",
    choices=("default", "dfrf", "mixture"),
)
_LAYERS = Number("The layers of 'dfrf' after layer 0.", "layers (DFRF)", advanced=True, maximum=100, whole=True)
_NODES = Counts(
    "The encoding nodes of the first layer of 'dfrf' and of its last. Falling numbers go from fine to coarse.",
    "nodes (DFRF)",
    advanced=True,
    maximum=3000,
)


@described
@keeps_laziness
def segment(
    image: Annotated[ArrayLike, _IMAGE],
    seeds: Annotated[ArrayLike, _SEEDS],
    *,
    channels: Channels = None,
    channel_axis: ChannelAxis = None,
    spacing: Spacing = None,
    mask: Mask = None,
    method: Annotated[str, _METHOD] = "default",
    layers: Annotated[int, _LAYERS] = 15,
    nodes: Annotated[int | Sequence[int], _NODES] = (450, 660),
    workers: Workers = None,
    progress: Progress = None,
) -> SegmentResult:
    """Label a whole image or volume from a few strokes on each class. A Dask or Zarr image gives Dask arrays.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    SegmentResult
        Painted pixels keep their labels. Paint on no-data is ignored.

    References
    ----------
    A. Wong, M. J. Shafiee, P. Siva and X. Y. Wang, "A deep-structured fully connected random field model for structured
    inference", IEEE Access, 2015.

    Examples
    --------
    >>> import numpy as np, napari_markov as nm
    >>> disc = np.hypot(*np.mgrid[-40:40, -40:40]) < 25
    >>> seeds = np.zeros(disc.shape, int)
    >>> seeds[5, 5:30], seeds[40, 30:50] = 1, 7
    >>> result = nm.segment(disc + np.random.default_rng(0).normal(0, 0.3, disc.shape), seeds)
    >>> result.classes, bool(np.mean((result.labels == 7) == disc) > 0.99)
    ((1, 7), True)
    """
    from napari_markov.core.job import start_job

    scene = scene_of(image, channels, channel_axis, mask, spacing, WORKING_BYTES, can_chunk=method == "default")
    with start_job(workers, progress) as job:
        if is_lazy(scene.valid):
            from napari_markov.chunked.segmenting import segment_lazily

            marks = scene.inward("seeds", as_lazy("seeds", seeds))
            *arrays, classes = segment_lazily(
                scene.channels, scene.valid, marks, scene.voxel, _strokes_in, workers, job
            )
            labels, probabilities, confidence = map(scene.layout.outward, arrays)
            return SegmentResult(labels, probabilities, confidence, tuple(classes.tolist()))
        strokes = strokes_on(scene, seeds)
        return apply_strokes(scene, model_of(scene, method, layers, nodes, job.part(0.5)), strokes, job.part(0.5))


SEGMENT = Method(
    segment,
    Output("labels", "labels", labels=True),
    (
        Output("uncertainty", "uncertainty", "From 0 to 1. Paint next where it is high."),
        Output("confidence", "confidence", "The probability of each pixel's label."),
        PROBABILITIES,
        SIZES,
    ),
    takes_chunks=True,
)


def strokes_on(scene: Scene, seeds: Any) -> "Strokes":
    marks = as_numbers("seeds", seeds.filled(0) if np.ma.isMaskedArray(seeds) else seeds)
    return _strokes_in(scene.inward("seeds", marks), None if scene.valid.all() else scene.valid)


def _strokes_in(marks: Array, valid: Bools | None = None) -> "Strokes":
    from napari_markov.segmentation.strokes import Strokes

    strokes = Strokes.find(marks, valid)
    if (count := strokes.values.size) > _MOST_CLASSES:
        raise ValueError(f"seeds has {count} different labels, and at most {_MOST_CLASSES} work: is it an image?")
    check_memory(f"seeds, with {count} classes,", marks.shape, count * (4 * marks.size + _BYTES_A_CLASS))
    return strokes


def model_of(scene: Scene, method: str, layers: int, nodes: Any, job: "Job") -> "Model":
    """All the work that depends on the image alone. Some pixel must be valid."""
    from napari_markov.segmentation.compilation import SEGMENTING
    from napari_markov.segmentation.default import DefaultModel
    from napari_markov.segmentation.dfrf import DeepField
    from napari_markov.segmentation.intensities import standardise

    SEGMENTING.finish(job)
    standard = standardise(scene.channels, scene.valid, scene.voxel, job.part(0.2))
    if method == "default":
        return DefaultModel.of(standard, scene.voxel, job.part(0.8))
    first, last = np.resize(nodes, 2)
    return DeepField(standard, scene.voxel, np.linspace(first, last, layers * (method == "dfrf")), job.part(0.8))


def apply_strokes(scene: Scene, model: "Model", strokes: "Strokes", job: "Job") -> SegmentResult:
    from napari_markov.segmentation.labelling import label_pixels

    arrays = label_pixels(model.scorer(strokes, job.part(0.5)), strokes, scene.layout.shape, job.part(0.5))
    labels, probabilities, confidence = map(scene.layout.outward, arrays)
    return SegmentResult(labels, probabilities, confidence, tuple(strokes.values.tolist()))
