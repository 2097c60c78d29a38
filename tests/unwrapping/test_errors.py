import numpy as np
import pytest

import napari_markov as nm

PLANE = np.linspace(-3, 3, 48).reshape(6, 8)
STACK = np.stack([PLANE] * 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"phase": "scan.tif"}, "phase must be an array of numbers, got str"),
        ({"phase": None}, "phase must be an array of numbers"),
        ({"phase": [[1, 2], [3]]}, "phase .* different lengths"),
        ({"phase": 1.0}, r"phase .* shape \(\)"),
        ({"phase": np.zeros((0, 4))}, r"phase .* shape \(0, 4\)"),
        ({"phase": PLANE > 0}, "phase must hold angles"),
        ({"phase": np.arange(48).reshape(6, 8)}, "integers from 0 to 47.* give period"),
        ({"phase": np.ma.masked_equal(np.arange(48).reshape(6, 8), 9)}, "integers from 0 to 47"),
        ({"phase": np.where(PLANE > 2.9, -3e38, PLANE), "find_fill": False}, "phase has values from -3e"),
        ({"phase": STACK.T, "coherence": STACK.T * 0}, r"give axes.*axes=\(0, 1\)"),
        ({"phase": PLANE * 111}, "too rough for radians.* give period"),
        ({"phase": STACK}, r"give axes.*axes=\(1, 2\)"),
        ({"phase": STACK[None], "coherence": PLANE * 0}, "give axes"),
        ({"phase": STACK[None], "axes": (0, 1, 2, 3)}, "axes must name the two axes"),
        ({"phase": STACK, "axes": (0, 1, 2), "method": "frey"}, "unwraps planes only"),
        ({"phase": STACK, "axes": (1, 2), "wrap_around": 0}, "wrap_around must name only spatial axes"),
        ({"phase": np.broadcast_to(np.float32(0), (10**6, 10**6))}, r"needs about \d+\.\d GB"),
        ({"phase": PLANE + 0j, "period": 360}, "period must be unset for complex"),
        ({"coherence": PLANE.T}, r"coherence has shape \(8, 6\).*\(6, 8\)"),
        ({"coherence": PLANE * 0 + 255}, "coherence has values from 255 to 255"),
        ({"coherence": PLANE + 0j}, "coherence must be real"),
        ({"magnitude": PLANE}, "magnitude has values from -3 to 3"),
        ({"mask": np.ones(8)}, "mask has shape"),
        ({"cuts": "fault"}, "cuts must be an array"),
        ({"cuts": PLANE > 0, "method": "frey"}, "cannot use cuts"),
        ({"reference": PLANE > 0, "mask": PLANE < 0}, "reference covers only no-data"),
        ({"looks": 0.5}, "looks must be a number of at least 1, got 0.5"),
        ({"looks": "4"}, "looks must be"),
        ({"period": 0}, "period must be a number above 0"),
        ({"period": np.nan}, "period must be"),
        ({"wavelength": 55.5}, "wavelength must be .* at most 2"),
        ({"wrap_around": (True, True, True)}, "wrap_around needs"),
        ({"wrap_around": "x"}, "wrap_around must be an axis number"),
        ({"axes": (0, 0)}, "axes must be different axes"),
        ({"axes": (0, 5)}, "axes must be different axes"),
        ({"spacing": (1, -1)}, "spacing must be"),
        ({"spacing": (1, 1, 1)}, "spacing needs"),
        ({"method": "snaphu"}, "method must be one of 'default', 'frey'"),
        ({"schedule": None}, "schedule must be one of"),
        ({"iterations": 2.5}, "iterations must be a whole number"),
        ({"find_fill": "no"}, "find_fill must be True or False"),
        ({"workers": 0}, "workers must be a whole number above 0"),
        ({"progress": True}, "progress must be a function"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        nm.unwrap(**{"phase": PLANE} | options)
