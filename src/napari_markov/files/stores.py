"""Zarr stores. Ours are groups of levels with OME-Zarr's `multiscales`, and an attribute that restores the header."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import zarr

from napari_markov.core.arrays import Array, Box
from napari_markov.core.lazy import as_lazy
from napari_markov.files.chunks import Sink, halvings
from napari_markov.files.names import stem
from napari_markov.files.scan import FileError, Header, Scan

_OURS, _VERSION = "napari_markov", 1
_CHUNK, _COARSE_CHUNK = 512, 256  # pixels a side


def _level_paths(store: Any) -> list[str]:
    """Of a multiscale group, finest first."""
    attributes = dict(store.attrs)
    scales = attributes.get("ome", attributes).get("multiscales") or [{}]
    return [level["path"] for level in scales[0].get("datasets", ())]


def is_loose_group(path: Path) -> bool:
    """One that does not say which of its arrays are the image."""
    with suppress(OSError, ValueError, TypeError):
        return not _level_paths(zarr.open_group(path, mode="r"))
    return False


def is_one_image(path: Path) -> bool:
    """A plain array, or a store of ours with nothing added to it."""
    with suppress(OSError, ValueError, TypeError):
        store = zarr.open(path, mode="r")
        return isinstance(store, zarr.Array) or (_OURS in store.attrs and set(store) == set(_level_paths(store)))
    return False


def read_store(path: Path) -> Scan:
    try:
        store = zarr.open(path, mode="r")
        arrays = [store] if isinstance(store, zarr.Array) else [store[name] for name in _level_paths(store)]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FileError(path, f"is not a Zarr store, or is damaged: {error}") from error
    if not arrays:
        raise FileError(path, "is a Zarr group with no multiscales: open one of its arrays")
    data, *levels = (as_lazy(str(path), array, complex_allowed=True) for array in arrays)
    fields = store.attrs.get(_OURS)
    header = Header(sources=(path.resolve(),)) if fields is None else _header_from(path, fields, data.shape)
    return Scan(data, stem(path), header, tuple(levels))


@contextmanager
def store_sink(path: Path, shape: tuple[int, ...], dtype: Any, header: Header, labels: bool) -> Iterator[Sink]:
    """Coarser levels take every second pixel of the last two axes, which suits labels and phase too."""
    group, levels = zarr.create_group(path), []
    for number, factor in enumerate([1, *halvings(shape[-2:])]):
        own = (*shape[:-2], *(-(-length // factor) for length in shape[-2:]))
        chunks = (*[1] * (len(shape) - 2), *[_CHUNK if factor == 1 else _COARSE_CHUNK] * 2)
        levels.append((factor, group.create_array(str(number), shape=own, dtype=dtype, chunks=chunks)))

    def put(box: Box, block: Array) -> None:
        for factor, level in levels:
            part = block[..., -box[-2].start % factor :: factor, -box[-1].start % factor :: factor]
            if part.size:
                level[(*box[:-2], *(slice(-(-s.start // factor), -(-s.stop // factor)) for s in box[-2:]))] = part

    yield put
    # Last, so that an unfinished store opens as no image.
    group.attrs.update(
        {"ome": _multiscales(len(shape), [factor for factor, _ in levels]), _OURS: _fields_of(header, labels)}
    )


def _multiscales(ndim: int, factors: list[int]) -> dict[str, Any]:
    names = [*(f"stack{axis}" for axis in range(ndim - 2)), "y", "x"]
    axes = [{"name": name} | ({"type": "space"} if name in "yx" else {}) for name in names]
    datasets = [
        {"path": str(k), "coordinateTransformations": [{"type": "scale", "scale": [1] * (ndim - 2) + [factor] * 2}]}
        for k, factor in enumerate(factors)
    ]
    return {"version": "0.5", "multiscales": [{"axes": axes, "datasets": datasets}]}


def _fields_of(header: Header, labels: bool) -> dict[str, Any]:
    grid: Any = header.grid
    spatial = len(grid.shape) if grid else header.axes and len(header.axes)
    fields = {"version": _VERSION, "labels": labels, "spatial_axes": spatial, "units": header.units}
    return fields | {"wavelength": header.wavelength, "grid": grid and grid.to_json()}


def _header_from(path: Path, fields: Any, shape: tuple[int, ...]) -> Header:
    from napari_markov.files.nifti_grid import NiftiGrid
    from napari_markov.files.raster_grid import RasterGrid

    if fields["version"] > _VERSION:
        raise FileError(path, "was saved by a later napari-markov: upgrade to open it")
    saved, count = fields["grid"], fields["spatial_axes"]
    grid: Any = saved and (NiftiGrid.from_json(saved) if count == 3 else RasterGrid.from_json(saved, shape[-2:]))
    return Header(
        grid,
        "labels" if fields["labels"] else "image",
        axes=count and tuple(range(len(shape)))[-count:],
        spacing=grid.placement.scale if grid and count == 3 else None,
        wavelength=fields["wavelength"],
        units=fields["units"],
        sources=(path.resolve(),),
    )
