"""Telling arrays that are computed or read on demand. Dask is slow to import, so that waits until one turns up."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import wraps
from math import prod
from typing import Any, ParamSpec, TypeVar

import numpy as np

from napari_markov.core.checks import as_numbers, marks_in

Lazy = Any  # a Dask array
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

LARGE = 2**25  # pixels; from here a file is opened lazily, and a widget's result goes to a store
CHUNK_PIXELS = 2**20


def is_large(shape: tuple[int, ...]) -> bool:
    return prod(shape) > LARGE


def is_lazy(data: Any) -> bool:
    """Dask or Zarr, even inside an xarray."""
    return (
        type(data).__module__.partition(".")[0] == "zarr" or getattr(data, "__dask_graph__", lambda: None)() is not None
    )


def as_lazy(name: str, data: Any, *, complex_allowed: bool = False) -> Lazy:
    """`as_numbers`, for an array that is not to be loaded."""
    import dask.array as da

    if not is_lazy(data):
        return da.from_array(as_numbers(name, data, complex_allowed=complex_allowed), name=False)
    if not hasattr(data, "__dask_graph__"):
        chunks = da.core.normalize_chunks("auto", data.shape, 4 * CHUNK_PIXELS, data.dtype, data.chunks)
        return as_lazy(name, da.from_array(data, chunks, name=False), complex_allowed=complex_allowed)
    array = da.asarray(data)
    as_numbers(name, np.empty(1, array.dtype), complex_allowed=complex_allowed)
    if np.ma.isMaskedArray(da.utils.meta_from_array(array)):
        return da.ma.filled(array.astype(np.promote_types(array.dtype, np.float32)), np.nan)
    return array


def as_lazy_marks(name: str, data: Any) -> Lazy:
    return marks_in(as_lazy(name, data))


def keeps_laziness(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """A lazy image gives Dask arrays, even where it was small enough to be worked on at once."""

    @wraps(function)
    def kept(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        result: Any = function(*arguments, **keywords)
        if is_lazy(arguments[0] if arguments else keywords[function.__code__.co_varnames[0]]):
            images = {item.name: getattr(result, item.name) for item in fields(result) if not item.repr}
            loaded = {name: image for name, image in images.items() if isinstance(image, np.ndarray)}
            result = replace(
                result, **{name: as_lazy(name, image, complex_allowed=True) for name, image in loaded.items()}
            )
        return result  # type: ignore[no-any-return]

    return kept
