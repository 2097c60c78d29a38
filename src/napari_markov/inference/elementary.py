"""Float32 elementary functions as short polynomials. Unlike calls into libm, these vectorise."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from napari_markov.core.arrays import Floats
from napari_markov.core.jit import f32, helper

PI = f32(np.pi)
CYCLE = f32(2 * np.pi)
ZERO, HALF, ONE, TWO = f32(0), f32(0.5), f32(1), f32(2)
TINY = f32(1e-12)  # keeps a division by a sum of weights finite
LN2 = f32(np.log(2))
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


def _bit_cast(source: Any, target: Any) -> Any:
    def declare(_context: Any, _value: Any) -> Any:
        def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), emit

    return intrinsic(declare)


bits_of = _bit_cast(types.float32, types.int32)
from_bits = _bit_cast(types.int32, types.float32)


@helper
def clamp(value: float, low: float, high: float) -> float:
    value = value if value > low else low
    return value if value < high else high


@helper
def whole_cycles(angle: float) -> float:
    """The nearest whole number of cycles in an angle."""
    return f32(np.rint(angle * (ONE / CYCLE)))


@helper
def wrap(angle: float) -> float:
    return angle - CYCLE * whole_cycles(angle)


@helper
def cos(angle: float) -> float:
    """Absolute error below 2e-6 for angles of a few cycles."""
    x = HALF * PI - abs(wrap(angle))  # the cosine of the angle is the sine of x
    xx = x * x
    return x * (f32(0.99999662) + xx * (f32(-0.16664828) + xx * (f32(0.00830632) + xx * f32(-0.00018363))))


@helper
def sin(angle: float) -> float:
    return cos(angle - HALF * PI)


@helper
def atan2(y: float, x: float) -> float:
    """Absolute error below 2e-4; zero at the origin."""
    steep = abs(y) > abs(x)
    ratio = (abs(x) if steep else abs(y)) / ((abs(y) if steep else abs(x)) + f32(1e-30))
    rr = ratio * ratio
    angle = ratio * (f32(0.9992138) + rr * (f32(-0.3211750) + rr * (f32(0.1462645) + rr * f32(-0.0389865))))
    angle = HALF * PI - angle if steep else angle
    angle = PI - angle if x < ZERO else angle
    return -angle if y < ZERO else angle


@helper
def exp(x: float) -> float:
    """Relative error below 1e-5; saturates at exp(-80) and exp(80)."""
    x = clamp(x, f32(-80), f32(80))
    twos = f32(np.rint(x * (ONE / LN2)))
    r = x - twos * LN2
    rest = ONE + r * (ONE + r * (HALF + r * (f32(1 / 6) + r * (f32(1 / 24) + r * f32(1 / 120)))))
    return rest * f32(from_bits(np.int32((np.int32(twos) + _EXPONENT_BIAS) << _MANTISSA_BITS)))


@helper
def log(x: float) -> float:
    """Absolute error below 2e-4, for positive normal numbers."""
    bits = bits_of(f32(x))
    twos = np.int32((bits >> _MANTISSA_BITS) - _EXPONENT_BIAS)
    m = f32(from_bits(np.int32(bits - (twos << _MANTISSA_BITS)))) - ONE
    return f32(twos) * LN2 + m * (f32(0.9974490) + m * (f32(-0.4712842) + m * (f32(0.2256867) + m * f32(-0.0587535))))


@helper
def least(values: Floats) -> float:
    """Of numbers that are not negative. Their bits order as integers, whose minimum vectorises."""
    lowest = np.int32(2**31 - 1)
    for index in range(values.size):
        lowest = min(lowest, bits_of(values[index]))
    return f32(from_bits(np.int32(lowest)))
