"""A method's outputs, to files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from napari_markov.api.method import Output
from napari_markov.core.lazy import is_lazy
from napari_markov.files.scan import Header, PixelSize
from napari_markov.files.sizes import Sizes
from napari_markov.files.writing import Image, write_together

Progress = Callable[[float], object]


def split_progress(progress: Progress, is_streamed: bool = True) -> tuple[Progress, Progress]:
    """For a call, and for saving its result, which is where a lazy one does nearly all its work."""
    first = 0.1 if is_streamed else 1
    return lambda done: progress(first * done), lambda done: progress(first + (1 - first) * done)


def save_outputs(
    result: Any,
    targets: Mapping[Output, Path],
    source: Header,
    size: PixelSize | None,
    overwrite: bool,
    workers: int | None,
    progress: Progress,
    sidecar: Mapping[str, Any] | None = None,
) -> Sizes | None:
    """The images, in one pass if they are lazy; the sidecar goes beside the first. A table is measured, not saved."""
    images = [
        Image(path, getattr(result, output.attribute), output.header(source), output.labels, None if place else sidecar)
        for place, (output, path) in enumerate(targets.items())
        if not output.table
    ]
    shares = list(result.memberships()) if any(output.table for output in targets) else []
    if shares and is_lazy(shares[0]):
        shares = [np.nansum(own, axis=-1, dtype=float, keepdims=True) for own in shares]
    shares = write_together(images, overwrite, shares, workers, progress)
    return Sizes.measure(result.classes, shares, size) if shares else None
