"""How every kernel is compiled.

Kernels release the GIL and run on our own thread pool. None uses ``parallel=True``: napari runs parallel kernels
of its own, and two at once abort the process under Numba's workqueue threading layer.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np

from napari_markov.core.arrays import Array, Floats

Function = TypeVar("Function", bound=Callable[..., Any])

# A bare literal is float64 to Numba, and one of them halves the width of a vectorised loop.
f32: Callable[[Any], float] = cast(Any, np.float32)
# An unsigned index cannot count from the end, which spares a test at every access.
unsigned: Callable[[Any], int] = cast(Any, np.uint64)

# Everything that helps vectorisation except the promises of no NaN and no infinity, which no-data would break.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined, so loops around it still vectorise."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def pointwise(formula: Callable[..., Any]) -> Callable[..., Floats]:
    """Turn a formula for one pixel into a vectorised function of whole arrays, all of one shape.

    A formula that returns a tuple gives its results stacked on a new first axis. Keyword-only parameters are plain
    numbers. (`numba.vectorize` has one output only, and `numba.guvectorize` does not vectorise over pixels.)
    """
    spec = inspect.getfullargspec(formula)
    count = len(get_args(spec.annotations["return"]))
    results = [f"result{k}" for k in range(max(count, 1))]
    source = (
        f"def {formula.__name__}({', '.join(results + spec.args + spec.kwonlyargs)}):\n"
        f"    for i in range(result0.size):\n"
        f"        {', '.join(f'{name}[i]' for name in results)} = "
        f"formula({', '.join([f'{name}[i]' for name in spec.args] + spec.kwonlyargs)})"
    )
    # Compiled under the formula's file name, so that Numba's cache follows changes to that file.
    scope: dict[str, Any] = {"formula": helper(formula), "__name__": formula.__module__}
    exec(compile(source, inspect.getfile(formula), "exec"), scope)
    loop = kernel(scope[formula.__name__])

    @wraps(formula)
    def apply(*arrays: Array, **numbers: float) -> Floats:
        shape = arrays[0].shape
        if any(array.shape != shape for array in arrays):
            raise ValueError(f"{formula.__name__} needs arrays of one shape, got {[a.shape for a in arrays]}")
        flat = np.empty((len(results), arrays[0].size), np.float32)
        loop(*flat, *(array.ravel() for array in arrays), *(f32(numbers[name]) for name in spec.kwonlyargs))
        return flat.reshape((count, *shape) if count else shape)

    return apply
