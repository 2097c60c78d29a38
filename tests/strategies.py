"""Hypothesis strategies for valid calls of the public functions.

Pixels come from a drawn seed: drawing each would be slow, and shrinking them says little.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from math import prod, tau

import numpy as np
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

import napari_markov as nm

FLOATS = ("float32", "float64", "float16", "longdouble")
INTEGERS = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64")
REALS = (*FLOATS, *INTEGERS, "bool")
COMPLEX = ("complex64", "complex128")
PRIORS = ("tv", "huber", "quadratic", "truncated", "potts", "curvature")
BASELINES = ("frey", "least-squares", "branch-cut")

# Thin, odd, and on either side of the kernels' vector widths.
_LENGTHS = (1, 2, 3, 5, 8, 15, 16, 17, 31, 33, 63, 64, 65)
_MOST_PIXELS = 65 * 65


def examples(count):
    """Seeded settings. The profile in use scales the count."""
    return settings(
        max_examples=count * settings().max_examples // settings.get_profile("default").max_examples,
        derandomize=True,
        database=None,
        deadline=None,
        phases=(Phase.explicit, Phase.generate),  # shrinking would take minutes for each failure
        suppress_health_check=[HealthCheck.too_slow],
    )


def one_of(*values):
    return st.sampled_from(values)


seeds = st.integers(0, 2**16)
generators = seeds.map(np.random.default_rng)


def _strided(array):
    wide = np.ones([2 * length for length in array.shape], array.dtype)
    view = wide[(slice(1, None, 2),) * array.ndim]
    view[...] = array
    return view


def _read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def _unaligned(array):
    view = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


LAYOUTS = {
    "plain": np.copy,
    "Fortran": lambda array: array.copy("F"),
    "strided": _strided,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "read-only": _read_only,
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": _unaligned,
    "masked array": lambda array: np.ma.array(array, mask=False, copy=True),
}
layouts = one_of(*LAYOUTS)


@st.composite
def shapes(draw, ndim, most=_MOST_PIXELS):
    lengths = []
    for _ in range(ndim):
        lengths.append(draw(one_of(*(length for length in _LENGTHS if length * prod(lengths) <= most))))
    return tuple(draw(st.permutations(lengths)))


@st.composite
def stacks(draw, ndims=(2, 3), most=_MOST_PIXELS):
    """A shape and its spatial axes. Any other axis may lie anywhere among them."""
    count = draw(one_of(0, 0, 0, 1, 2, 3))
    shape = list(draw(shapes(draw(one_of(*ndims)), most // max(count, 1))))
    stacked = draw(st.integers(0, len(shape))) if count else None
    if count:
        shape.insert(stacked, count)
    return tuple(shape), tuple(axis for axis in range(len(shape)) if axis != stacked)


def spacings(ndim):
    return st.none() | st.tuples(*[one_of(1, 0.5, 4)] * ndim)


@st.composite
def regions(draw, shape, kinds=("all", "most", "half", "box", "one pixel", "empty")):
    kind, rng = draw(one_of(*kinds)), draw(generators)
    inside = rng.random(shape) < {"all": 1, "most": 0.95, "half": 0.5}.get(kind, 0)
    if kind == "one pixel":
        inside.flat[rng.integers(inside.size)] = True
    if kind == "box":
        inside[tuple(slice(length // 4, length - length // 3) for length in shape)] = True
    return inside


@st.composite
def ramps(draw, shape, steepest=0.7):
    """In radians."""
    rng = draw(generators)
    return np.tensordot(rng.uniform(-steepest, steepest, len(shape)), np.indices(shape), 1) + rng.uniform(-3, 3)


def wrap(phase):
    return (phase + tau / 2) % tau - tau / 2


@st.composite
def intensities(draw, shape, dtypes=REALS, signed=False):
    """Within 120 of zero, which every type holds."""
    dtype, rng = np.dtype(draw(one_of(*dtypes))), draw(generators)
    steps = 20.0 + 30 * (np.indices(shape).sum(axis=0) * 3 // sum(shape))
    values = {
        "noisy steps": rng.normal(steps, 6),
        "noise": rng.uniform(0, 120, shape),
        "speckle": steps * rng.gamma(4, 1 / 8, shape),
        "zero background": rng.normal(steps, 6) * (steps > 20),
        "steps": steps,
        "constant": np.full(shape, 40.0),
        "zeros": np.zeros(shape),
    }
    values = values[draw(one_of(*values))].clip(0, 120)
    if signed and dtype.kind in "ifc" and draw(st.booleans()):
        values -= 60
    if dtype.kind == "c":
        values = values * np.exp(1j * rng.normal(1, 0.2, shape))
    return values > 45 if dtype.kind == "b" else values.astype(dtype)


@st.composite
def phases(draw, truth, dtypes):
    """The wrapped truth, under anything from no noise to nothing else, and its period."""
    dtype = np.dtype(draw(one_of(*dtypes)))
    phase = wrap(draw(generators).normal(truth, draw(one_of(0.5, 0, 1.2, 10))))
    if dtype.kind == "c":
        return (3 * np.exp(1j * phase)).astype(dtype), tau
    if dtype.kind == "f":
        period = draw(one_of(tau, 360, 1))
        return (phase * (period / tau)).astype(dtype), period
    period = 256 if dtype.itemsize == 1 else 4096
    return np.floor(period * (phase / tau + 0.5 * (dtype.kind == "u"))).astype(dtype), period


@dataclass(frozen=True)
class Call:
    """A public function with valid arguments. The data's extra axis, if any, holds channels or echoes."""

    function: Callable
    data: np.ndarray
    options: dict
    extra_axis: int | None = None

    def _repr_pretty_(self, printer, _):
        """How Hypothesis shows a failing call."""

        def brief(value):
            if not isinstance(value, np.ndarray):
                return repr(value)
            shown = value.tolist() if value.size <= 20 else f"{np.count_nonzero(value)} non-zero"
            return f"<{value.dtype} {value.shape}: {shown}>"

        options = "".join(f", {name}={brief(value)}" for name, value in self.options.items() if value is not None)
        printer.text(f"{self.function.__name__}({brief(self.data)}{options})")

    def run(self, **options):
        return self.function(self.data, **self.options | options)

    def but(self, data=None, **options):
        return replace(self, data=self.data if data is None else data, options=self.options | options)

    @property
    def arrays(self):
        named = {"data": self.data} | self.options
        return {name: value for name, value in named.items() if isinstance(value, np.ndarray)}

    @property
    def valid(self):
        finite, mask = np.isfinite(self.data), self.options.get("mask")
        finite = finite if self.extra_axis is None else finite.all(self.extra_axis)
        return finite if mask is None else finite & mask

    def spread(self, pixels):
        """To the data's shape."""
        whole = pixels if self.extra_axis is None else np.expand_dims(pixels, self.extra_axis)
        return np.broadcast_to(whole, self.data.shape).copy()


@st.composite
def _with_gaps(draw, call, spared=False):
    """A mask, and NaN and infinity where the type has them. The spared pixels stay valid."""
    shape, data = call.valid.shape, call.data.copy()
    mask = regions(shape).map(lambda inside: inside | spared)
    if data.dtype.kind in "fc" and draw(st.booleans()):
        gaps = call.spread(~draw(mask))
        data[gaps] = draw(generators).choice([np.nan, np.inf, -np.inf], gaps.sum())
    return call.but(data, mask=draw(st.none() | mask))


@st.composite
def unwrap_calls(draw, method="default", ndims=(2,), dtypes=FLOATS + INTEGERS + COMPLEX):
    shape, axes = draw(stacks(ndims))
    rng, (phase, period) = draw(generators), draw(phases(draw(ramps(shape)), dtypes))
    options = {"method": method, "period": period, "axes": axes, "find_fill": draw(st.booleans())}
    if weight := draw(one_of(None, "coherence", "magnitude")):
        options[weight] = rng.uniform(-0.1, 1.1, shape).clip(0, 1)
    if method == "default":
        options["cuts"] = draw(st.none() | regions(shape).map(np.logical_not))
        options["wrap_around"] = draw(st.none() | st.tuples(*[st.booleans()] * len(axes)))
        options["spacing"] = draw(spacings(len(axes)))
    if method == "frey":
        options["schedule"] = draw(one_of("sweeps", "parallel"))
    return draw(_with_gaps(Call(nm.unwrap, phase, options)))


echo_times = one_of((4, 8), (3, 7, 11), (4, 9, 15), (2, 4, 6, 8))


@st.composite
def echo_calls(draw, dtypes=FLOATS + INTEGERS + COMPLEX):
    (shape, axes), times = draw(stacks(most=33 * 65)), draw(echo_times)
    offset, slope, axis = draw(ramps(shape)), draw(ramps(shape)) / max(times), draw(st.integers(0, len(shape)))
    phase, period = draw(phases(np.stack([offset + slope * time for time in times], axis), dtypes))
    options = {"echo_times": times, "echo_axis": axis, "period": period, "find_fill": draw(st.booleans())}
    options |= {"axes": tuple(k + (k >= axis) for k in axes), "spacing": draw(spacings(len(axes)))}
    if draw(st.booleans()):
        options["magnitude"] = draw(generators).uniform(0.1, 1, phase.shape)
    return draw(_with_gaps(Call(nm.unwrap_echoes, phase, options, axis)))


@st.composite
def denoise_calls(draw, method="default", dtypes=REALS + COMPLEX):
    # 'icer' is slow, and has no model of speckle.
    shape, axes = draw(stacks(most=33 * 17) if method == "icer" else stacks())
    noise = draw(one_of("gaussian", "rician", *(() if method == "icer" else (None, "speckle"))))
    allowed = [dtype for dtype in dtypes if noise != "speckle" or dtype not in COMPLEX]
    image = draw(intensities(shape, allowed, signed=noise in ("gaussian", None)))
    options = {"method": method, "noise": noise, "axes": axes, "spacing": draw(spacings(len(axes)))}
    if noise == "speckle":
        options |= {"looks": draw(one_of(None, 1, 4)), "domain": draw(one_of("intensity", "amplitude"))}
    else:
        options["sigma"] = draw(one_of(None, None, 6))
    return draw(_with_gaps(Call(nm.denoise, image, options)))


@st.composite
def _scenes(draw, function, shape, dtypes, **options):
    count = draw(one_of(0, 0, 1, 2, 3))
    axis = draw(st.integers(0, len(shape))) if count else None
    dtype = draw(one_of(*dtypes))
    channels = [draw(intensities(shape, [dtype], signed=True)) for _ in range(max(count, 1))]
    options |= {"channel_axis": axis, "spacing": draw(spacings(len(shape)))}
    return Call(function, np.stack(channels, axis) if count else channels[0], options, axis)


@st.composite
def segment_calls(draw, method="default", dtypes=REALS):
    shape, rng = draw(shapes(draw(one_of(2, 3))).filter(lambda shape: prod(shape) > 1)), draw(generators)
    labels = draw(one_of((1, 2), (7, 3, 100), (1, 2, 3, 4, 5)))[: prod(shape)]
    strokes = rng.choice(labels, shape) * (rng.random(shape) < draw(one_of(0.05, 0, 0.5, 1)))
    certain = rng.choice(strokes.size, len(labels), replace=False)  # fewer than two valid classes would be refused
    strokes.flat[certain] = labels
    options = {"seeds": strokes.astype(draw(one_of(*INTEGERS, *FLOATS))), "method": method}
    if method == "dfrf":
        options |= {"layers": draw(one_of(1, 3)), "nodes": draw(one_of((20, 40), (450, 660)))}
    spared = np.isin(np.arange(strokes.size), certain[:2]).reshape(shape)
    return draw(_with_gaps(draw(_scenes(nm.segment, shape, dtypes, **options)), spared))


@st.composite
def classify_calls(draw, method="mean-field", dtypes=REALS):
    shape = draw(shapes(draw(one_of(2, 3))))
    options = {"classes": draw(one_of(2, 3, 5)), "method": method, "bias": draw(st.booleans())}
    return draw(_with_gaps(draw(_scenes(nm.classify, shape, dtypes, **options))))


def neighbourhoods(ndim):
    return one_of(None, *{1: (), 2: (8,), 3: (18, 26)}[ndim])


@st.composite
def restore_calls(draw, method="default", dtypes=REALS):
    (shape, axes), noise = draw(stacks(most=33 * 33)), draw(one_of("gaussian", None, "rician", "speckle"))
    image = draw(intensities(shape, dtypes, signed=noise in ("gaussian", None)))
    options = {"method": method, "noise": noise, "prior": draw(one_of(*PRIORS)), "iterations": draw(one_of(20, 1))}
    options |= {"axes": axes, "spacing": draw(spacings(len(axes))), "neighbours": draw(neighbourhoods(len(axes)))}
    if noise == "speckle":
        options |= {"looks": draw(one_of(None, 4)), "domain": draw(one_of("intensity", "amplitude"))}
    else:
        options["sigma"] = draw(one_of(None, 6))
    return draw(_with_gaps(Call(nm.restore, image, options)))


def _variants(name, strategy, *methods):
    return {f"{name}-{method}": lambda method=method, **given: strategy(method, **given) for method in methods}


# Every function that takes an image, with every method.
UNWRAP = _variants("unwrap", unwrap_calls, "default", *BASELINES)
UNWRAP["unwrap-volume"] = lambda **given: unwrap_calls(ndims=(3,), **given)
DENOISE = _variants("denoise", denoise_calls, "default", "fast", "icer")
SEGMENT = _variants("segment", segment_calls, "default", "dfrf", "mixture")
CLASSIFY = _variants("classify", classify_calls, "mean-field", "icm", "annealing")
RESTORE = _variants("restore", restore_calls, "default", "icm", "annealing")
CALLS = UNWRAP | {"unwrap_echoes": echo_calls} | DENOISE | SEGMENT | CLASSIFY | RESTORE


def assert_same(result, expected):
    """To the last bit, in all that was computed."""
    for name in {field.name for field in fields(expected)} - {"source", "prior"}:
        np.testing.assert_array_equal(getattr(result, name), getattr(expected, name), err_msg=name)
