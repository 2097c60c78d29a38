"""What holds for every function that takes an image, whatever its method."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import CALLS, LAYOUTS, assert_same, examples, generators, layouts, one_of, regions

pytestmark = pytest.mark.parametrize("name", CALLS)


@examples(8)
@given(st.data())
def test_layout_changes_nothing_and_the_input_is_left_alone(name, data):
    call = data.draw(CALLS[name]())
    before = {key: array.copy() for key, array in call.arrays.items()}
    other = call.but(**{key: LAYOUTS[data.draw(layouts, label=key)](array) for key, array in before.items()})
    assert_same(other.run(), call.run())
    for key, array in (*call.arrays.items(), *other.arrays.items()):
        np.testing.assert_array_equal(np.asarray(array), before[key], err_msg=key)


@examples(5)
@given(st.data())
def test_the_number_of_threads_changes_nothing(name, data):
    call = data.draw(CALLS[name]())
    assert_same(call.run(workers=data.draw(one_of(2, 3, 7))), call.run(workers=1))


@examples(8)
@given(st.data())
def test_what_lies_under_the_mask_has_no_influence(name, data):
    call = data.draw(CALLS[name]())
    call = call.but(mask=call.valid & data.draw(masks_for(call)))
    hidden, changed, rng = call.spread(~call.valid), call.data.copy(), data.draw(generators)
    if changed.dtype.kind in "fc":
        largest = min(float(np.finfo(changed.dtype).max), sys.float_info.max)
        rubbish = np.array([0, -9999, np.nan, np.inf, largest, -largest], changed.dtype)
    else:
        rubbish = [False, True] if changed.dtype == bool else [np.iinfo(changed.dtype).min, np.iinfo(changed.dtype).max]
    changed[hidden] = rng.choice(np.array(rubbish, changed.dtype), hidden.sum())
    assert_same(call.but(changed).run(), call.run())


@examples(5)
@given(st.data())
def test_a_masked_array_means_the_same_as_a_mask(name, data):
    call = data.draw(CALLS[name]())
    mask = call.valid & data.draw(masks_for(call))
    masked = np.ma.array(call.data, mask=call.spread(~mask))
    # Without any mask, classify would also leave out a background of zeros.
    assert_same(call.but(masked).run(mask=np.ones_like(mask)), call.run(mask=mask))


@examples(5)
@given(st.data())
def test_narrow_types_give_what_their_values_give_in_single_precision(name, data):
    call = data.draw(CALLS[name](dtypes=("float16", "uint8", "int8", "uint16", "int16")))
    assert_same(call.run(), call.but(call.data.astype(np.float32)).run())


def masks_for(call):
    """They spare any strokes, so that two classes remain."""
    painted = call.options.get("seeds", 0) > 0
    return regions(call.valid.shape, ("most", "half", "box")).map(lambda inside: inside | painted)
