"""What a layer of phase says of itself: images, volumes, echoes, or a difference of two echoes."""

from collections.abc import Iterable

import numpy as np
from napari.layers import Image, Layer

from napari_markov.files.names import series_name
from napari_markov.layer_io import RECORD
from napari_markov.widgets.layers import header_of, lies_on, shape_of, world_steps

KINDS = IMAGES, VOLUMES, ECHOES, DIFFERENCE = "2D images", "3D volumes", "echoes", "phase difference"


def kind_of(layer: Layer, has_other_echoes: bool, coherence: Layer | None, magnitude: Layer | None) -> str:
    """A stack taken for a volume comes out far worse than the reverse, so a volume needs some sign."""
    header = header_of(layer)
    if header.is_difference:
        return DIFFERENCE
    if has_other_echoes or len(header.echo_times) > 1:
        return ECHOES
    if header.axes is not None:
        return VOLUMES if len(header.axes) == 3 else IMAGES
    if layer.ndim < 3 or coherence is not None:
        return IMAGES
    has_depth = (
        layer.units[-3].dimensionality == "[length]" or layer.scale[-3] != 1 or layer.axis_labels[-3].lower() == "z"
    )
    return VOLUMES if has_depth or magnitude is not None else IMAGES


def spacing_of(layer: Layer, axes: tuple[int, ...]) -> tuple[float, ...] | None:
    """None where the voxels are cubes."""
    sizes = np.linalg.norm(world_steps(layer, layer.ndim), axis=1)[list(axes)]
    return tuple(sizes.round(6).tolist()) if np.ptp(sizes) else None


def other_echoes(layer: Layer | None, layers: Iterable[Layer]) -> list[Layer]:
    """Those on its grid that are named as it is but for the echo's number, each with a time of its own."""
    if layer is None or len(header_of(layer).echo_times) != 1:
        return []
    echoes = {
        header_of(other).echo_times: other
        for other in layers
        if isinstance(other, Image)
        and RECORD not in other.metadata
        and len(header_of(other).echo_times) == 1
        and header_of(other).role == header_of(layer).role
        and series_name(other.name) == series_name(layer.name)
        and shape_of(other) == shape_of(layer)
        and lies_on(other, layer)
    }
    return [echoes[time] for time in sorted(echoes) if time != header_of(layer).echo_times]
