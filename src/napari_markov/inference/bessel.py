"""Scaled modified Bessel functions that vectorise: polynomials 9.8.1 to 9.8.4 of Abramowitz and Stegun."""

import numpy as np

from napari_markov.core.jit import f32, helper
from napari_markov.inference.elementary import ONE, exp

_JOIN = f32(3.75)
_I0_NEAR = tuple(map(f32, (0.0045813, 0.0360768, 0.2659732, 1.2067492, 3.0899424, 3.5156229, 1)))
_I1_NEAR = tuple(map(f32, (0.00032411, 0.00301532, 0.02658733, 0.15084934, 0.51498869, 0.87890594, 0.5)))
_I0_FAR = tuple(
    map(
        f32,
        (0.00392377, -0.01647633, 0.02635537, -0.02057706, 0.00916281, -0.00157565, 0.00225319, 0.01328592, 0.39894228),
    )
)
_I1_FAR = tuple(
    map(
        f32,
        (
            -0.00420059,
            0.01787654,
            -0.02895312,
            0.02282967,
            -0.01031555,
            0.00163801,
            -0.00362018,
            -0.03988024,
            0.39894228,
        ),
    )
)


@helper
def _polynomial(c: tuple[float, ...], x: float) -> float:
    """Of the first seven coefficients, highest power first."""
    return (((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]) * x + c[6]


@helper
def scaled_bessel(x: float) -> tuple[float, float]:
    """exp(-x) I0(x) and exp(-x) I1(x), for x of at least zero."""
    near, far = min(x, _JOIN) / _JOIN, _JOIN / max(x, _JOIN)
    decay, root = exp(-x), ONE / f32(np.sqrt(max(x, _JOIN)))
    near_zeroth, near_first = decay * _polynomial(_I0_NEAR, near * near), decay * x * _polynomial(_I1_NEAR, near * near)
    far_zeroth = root * ((_polynomial(_I0_FAR, far) * far + _I0_FAR[7]) * far + _I0_FAR[8])
    far_first = root * ((_polynomial(_I1_FAR, far) * far + _I1_FAR[7]) * far + _I1_FAR[8])
    return near_zeroth if x < _JOIN else far_zeroth, near_first if x < _JOIN else far_first
