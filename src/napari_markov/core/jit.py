"""How every kernel is compiled.

Kernels release the GIL and run on our own thread pool. None uses ``parallel=True``: napari runs parallel kernels
of its own, and two at once abort the process under Numba's workqueue threading layer.

One kernel call does a whole tile. Threads that return to Python after each small step spend their time queueing for
the GIL.
"""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# A bare literal is float64 to Numba, and one of them halves the width of a vectorised loop.
f32: Callable[[Any], float] = cast(Any, np.float32)
# A constant passed through this is an ordinary integer, so the callee is not compiled again for its value.
i64: Callable[[Any], int] = cast(Any, np.int64)
# An unsigned index cannot count from the end, which spares a test at every access.
unsigned: Callable[[Any], int] = cast(Any, np.uint64)

# Everything that helps vectorisation except the promises of no NaN and no infinity, which no-data would break.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(Function, numba.njit(nogil=True, cache=True, **_OPTIONS)(function))


def bare_kernel(function: Function) -> Function:
    """Compile a kernel that makes no arrays, nor do its callees, so that none counts references at every pixel."""
    return cast(Function, numba.njit(nogil=True, cache=True, _nrt=False, **_OPTIONS)(function))


def routine(function: Function) -> Function:
    """Compile a function that only kernels call. Python cannot: that way in is left out, to save compile time."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def helper(function: Function) -> Function:
    """Compile a routine that is always inlined, so that loops around it still vectorise."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def spliced(function: Function) -> Function:
    """Paste a function into its one caller. Each level of compiled calls has LLVM optimise all below it again."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def pointwise(formula: Callable[..., Any]) -> Callable[..., Any]:
    """Turn a formula for one pixel into a vectorised routine on contiguous arrays, all of one shape.

    It returns a float32 array for each of the formula's results. Keyword-only parameters stay plain numbers.
    (`numba.vectorize` has one output only, and `numba.guvectorize` does not vectorise over pixels.)
    """
    spec = inspect.getfullargspec(formula)
    results = [f"result{k}" for k in range(len(get_args(spec.annotations["return"])) or 1)]

    def each(template: str, names: list[str]) -> str:
        return ", ".join(template.format(name) for name in names)

    source = f"""
def {formula.__name__}({each("{}", spec.args + spec.kwonlyargs)}):
    {each("{}", results)} = {each(f"np.empty({spec.args[0]}.shape, np.float32)", results)}
    {each("flat_{}", results + spec.args)} = {each("{}.flat", results + spec.args)}
    for i in range(result0.size):
        {each("flat_{}[i]", results)} = formula({each("flat_{}[i]", spec.args)}, {each("{}", spec.kwonlyargs)})
    return {each("{}", results)}
"""
    scope: dict[str, Any] = {"formula": spliced(formula), "np": np, "__name__": formula.__module__}
    exec(source, scope)
    return routine(cast(Callable[..., Any], scope[formula.__name__]))
