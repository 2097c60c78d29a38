"""Short float32 vectors for kernels, which stay in registers across a loop.

Numba vectorises a loop over memory by itself, but not a sum that an outer loop carries, which is what matrix products
and searches need. LLVM maps these onto whatever registers the machine has. They add, subtract, multiply and divide,
with each other and with float32 numbers on the right. Arrays must be contiguous, and offsets are flat and not checked,
except in Numba's bounds-checking mode.
"""

import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDE, NARROW = 64, 16  # lanes
CHUNK = 1024  # pixels, so that their working rows stay in the first cache

_FLOAT, _INDEX = ir.FloatType(), ir.IntType(32)
_FAST = ("contract", "arcp", "nsz")


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"vector{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.lanes))


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    blank = ir.Constant(ir.VectorType(_FLOAT, lanes), None)
    first = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, lanes), None))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, lanes: int) -> Any:
    view = context.make_array(kind)(context, builder, array)
    if config.BOUNDSCHECK:
        for end in (offset, builder.add(offset, offset.type(lanes - 1))):
            cgutils.do_boundscheck(context, builder, end, view.nitems)
    return builder.bitcast(builder.gep(view.data, [offset]), ir.VectorType(_FLOAT, lanes).as_pointer())


def _loader(lanes: int) -> Any:
    def declare(_typing: Any, array: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.load(_address(context, builder, array, arguments[0], arguments[1], lanes), align=4)

        return _VectorType(lanes)(array, types.intp), emit

    return intrinsic(declare)


def _filler(lanes: int) -> Any:
    def declare(_typing: Any, value: Any) -> Any:
        return _VectorType(lanes)(types.float32), lambda _c, builder, _s, given: _spread(builder, given[0], lanes)

    return intrinsic(declare)


def _declare_store(_typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _address(context, builder, array, arguments[0], arguments[1], vector.lanes), align=4
        )

    return types.none(array, types.intp, vector), emit


def _bound(comparison: str, _context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    left, right = arguments[0], _spread(builder, arguments[1], arguments[0].type.count)
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


def _declare_at_least(_typing: Any, vector: Any, floor: Any) -> Any:
    return vector(vector, types.float32), partial(_bound, ">")


def _declare_at_most(_typing: Any, vector: Any, ceiling: Any) -> Any:
    return vector(vector, types.float32), partial(_bound, "<")


def _declare_root(_typing: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{vector.lanes}f32"), arguments
        )

    return vector(vector), emit


def _define(instruction: str, *operators: Any) -> None:
    def result_type(_typing: Any) -> Any:
        return lambda left, right: left if isinstance(left, _VectorType) else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = arguments
        if signature.args[1] != signature.return_type:
            right = context.cast(builder, right, signature.args[1], types.float32)
        return getattr(builder, instruction)(left, _spread(builder, right, left.type.count), flags=_FAST)

    for each in operators:
        type_callable(each)(result_type)
        lower_builtin(each, _VectorType, _VectorType)(emit)
        lower_builtin(each, _VectorType, types.Float)(emit)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)

load_wide, load_narrow = _loader(WIDE), _loader(NARROW)  # (array, offset)
wide, narrow = _filler(WIDE), _filler(NARROW)  # (number)
store = intrinsic(_declare_store)  # (array, offset, vector)
at_least, at_most = intrinsic(_declare_at_least), intrinsic(_declare_at_most)  # (vector, number)
root = intrinsic(_declare_root)  # (vector)
