"""Telling a label map from an image, where the file does not say."""

import numpy as np

from napari_markov.core.arrays import Array
from napari_markov.core.lazy import is_lazy
from napari_markov.core.samples import thinned
from napari_markov.files import chunks
from napari_markov.files.names import has_word

_NAMES = "masks?|labels?|[ad]?seg|segmentation|seeds|scribbles|atlas|components|conncomp"
_FEW, _MANY = 16, 200  # distinct values
_FLAT = 0.7  # the share of labelled pixels that equal their neighbour, in a map with more than a few labels
_GLANCE = 4096


def as_labels(data: Array, name: str, declared: bool = False) -> Array | None:
    """The data as integers with zero at no-data, if it is a label map."""
    named = declared or has_word(name, _NAMES)
    if is_lazy(data):  # too large to judge by anything but its name
        return (
            np.nan_to_num(data).astype(np.int32 if data.dtype.kind == "f" else data.dtype)
            if named and _whole(chunks.glance(data))
            else None
        )
    glance = thinned(data, _GLANCE)
    if not _whole(glance) or (not named and np.unique(glance).size > _MANY) or not _whole(data):
        return None
    labels = data if data.dtype.kind in "iu" else np.nan_to_num(data).astype(np.int32)
    if named:
        return labels
    marked = labels[labels != 0]
    distinct = np.unique(marked).size
    flat = np.count_nonzero((labels[..., 1:] == labels[..., :-1]) & (labels[..., 1:] != 0)) > _FLAT * marked.size
    blank_image = not marked.size and data.dtype.kind == "f"
    return (
        labels
        if labels.min() >= -1 and not blank_image and (distinct <= _FEW or (distinct <= _MANY and flat))
        else None
    )


def _whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind != "c"
    return bool((np.isnan(values) | ((values == np.rint(values)) & (abs(values) < np.float32(2**24)))).all())
