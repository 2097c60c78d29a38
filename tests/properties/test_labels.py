"""`segment` and `classify`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import CLASSIFY, SEGMENT, examples, one_of


def assert_labels_are_the_likeliest(result, inside):
    np.testing.assert_array_equal(result.labels > 0, inside)
    assert np.isnan(result.probabilities[:, ~inside]).all()
    probabilities = result.probabilities[:, inside]
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=0), 1, atol=1e-4)
    chosen = probabilities[np.searchsorted(result.classes, result.labels[inside]), np.arange(inside.sum())]
    np.testing.assert_allclose(chosen, probabilities.max(axis=0), atol=1e-5)


@pytest.mark.parametrize("name", SEGMENT)
@examples(12)
@given(st.data())
def test_segment_keeps_the_paint_and_gives_the_rest_their_likeliest_label(name, data):
    call = data.draw(SEGMENT[name]())
    result, seeds = call.run(), call.options["seeds"]
    painted = call.valid & (seeds > 0)
    assert result.classes == tuple(np.unique(seeds[painted]))
    np.testing.assert_array_equal(result.labels[painted], seeds[painted])
    np.testing.assert_array_equal(result.confidence[painted], 1)
    np.testing.assert_allclose(result.confidence, result.probabilities.max(axis=0), atol=1e-5)
    assert_labels_are_the_likeliest(result, call.valid)


@pytest.mark.parametrize("name", SEGMENT)
@examples(8)
@given(st.data())
def test_paint_on_no_data_is_ignored(name, data):
    call = data.draw(SEGMENT[name]())
    result = call.run(seeds=np.where(call.valid, call.options["seeds"], 9))
    np.testing.assert_array_equal(result.probabilities, call.run().probabilities)


@pytest.mark.parametrize("name", CLASSIFY)
@examples(12)
@given(st.data())
def test_classify_gives_each_voxel_its_likeliest_class_by_rising_mean(name, data):
    call = data.draw(CLASSIFY[name]())
    result = call.run()
    background = call.valid & (result.labels == 0)
    assert background.sum() == result.background
    assert not call.data[call.spread(background)].any()
    assert call.options["mask"] is None or not background.any()
    inside = call.valid & ~background
    assert_labels_are_the_likeliest(result, inside)
    assert np.isnan(result.bias[..., ~inside]).all()
    if inside.any():
        assert (np.diff(result.means.reshape(len(result.classes), -1)[:, 0]) >= 0).all()
        np.testing.assert_allclose(np.log(result.bias[..., inside]).mean(axis=-1), 0, atol=0.01)


@pytest.mark.parametrize("name", SEGMENT | CLASSIFY)
@examples(12)
@given(st.data())
def test_the_units_do_not_change_the_probabilities(name, data):
    call = data.draw((SEGMENT | CLASSIFY)[name](dtypes=("float32", "float64")))
    # Not the data as drawn: values from -40 to -10, say, are rightly taken for decibels.
    one, other = (call.but(call.data * 2.0**power).run() for power in (10, data.draw(one_of(-40, -10, 40))))
    np.testing.assert_allclose(other.probabilities, one.probabilities, atol=0.01)
