"""Where a grid's layers are shown, and which grid a layer lies on."""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from napari_markov.files.scan import FileError, Grid, Header
from napari_markov.layer_io import HEADER

# napari gives a new Labels layer its image's place but not its metadata, and tells a writer nothing of the viewer. So
# the headers of open layers are kept here, oldest first, for as long as a layer holds them.
_open_headers: WeakValueDictionary[int, Header] = WeakValueDictionary()


def header_in(metadata: dict[str, Any]) -> Header | None:
    header = metadata.get(HEADER)
    return header if isinstance(header, Header) else None


def place(header: Header, ndim: int) -> dict[str, Any]:
    """The settings of a layer with this header."""
    settings: dict[str, Any] = {"metadata": {HEADER: header}}
    if header.grid is not None:
        _open_headers[id(header)] = header
        if (placement := header.grid.placement) is not None:
            stacked = ndim - len(placement.scale)
            settings |= {
                "scale": (1.0,) * stacked + placement.scale,
                "translate": (0.0,) * stacked + placement.translate,
                "axis_labels": ("stack",) * stacked + placement.axis_labels,
                "units": ("pixel",) * stacked + (placement.unit,) * len(placement.scale),
            }
    return settings


def header_for(path: str, shape: tuple[int, ...], settings: dict[str, Any]) -> Header | None:
    """The layer's own header, or else that of the open scan on which it lies."""
    if (own := header_in(settings.get("metadata", {}))) is not None:
        return own
    under = [header for header in _open_headers.values() if header.grid and _is_under(header.grid, shape, settings)]
    if not under:
        return None
    grids = [header.grid for header in under if header.grid is not None]
    if any(grids[-1].difference(grid) for grid in grids):
        raise FileError(
            path,
            "could belong to several open scans in different places: use a widget's Paint button, or close the others",
        )
    images = [header for header in under if header.role != "labels"]  # a mask may be stored in another order
    return (images or under)[-1].for_result(None)


def _is_under(grid: Grid, shape: tuple[int, ...], settings: dict[str, Any]) -> bool:
    count, placement = len(grid.shape), grid.placement
    scale, translate = (placement.scale, placement.translate) if placement else (np.ones(count), np.zeros(count))
    return bool(
        shape[-count:] == grid.shape
        and np.allclose(settings["scale"][-count:], scale, atol=0)
        and np.allclose(np.subtract(settings["translate"][-count:], translate) / scale, 0, atol=1e-3)
    )
