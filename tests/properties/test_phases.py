from math import tau

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from strategies import BASELINES, UNWRAP, echo_calls, echo_times, examples, one_of, ramps, shapes, stacks, wrap

import napari_markov as nm


def radians(call):
    data = np.where(call.spread(call.valid), call.data, 1)
    return (
        np.angle(data.astype(complex)) if data.dtype.kind == "c" else data.astype(float) * tau / call.options["period"]
    )


def assert_gaps_are_kept(call, values, result):
    """A plateau may be taken for fill, which is no-data too."""
    has_value = np.isfinite(values)
    assert not np.isinf(values).any()
    assert not has_value[~call.valid].any()
    assert call.options["find_fill"] or has_value[call.valid].all()
    assert ((result.confidence >= 0) & (result.confidence <= 1)).all()
    assert not result.confidence[~has_value].any()
    assert not result.components[~has_value].any()


@pytest.mark.parametrize("name", UNWRAP)
@examples(12)
@given(st.data())
def test_unwrap_gives_nan_at_no_data_only(name, data):
    call = data.draw(UNWRAP[name]())
    result = call.run()
    assert_gaps_are_kept(call, result.values, result)
    np.testing.assert_allclose(result.phase, result.values * (tau / result.period), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["unwrap-default", "unwrap-volume"])
@examples(25)
@given(st.data())
def test_unwrap_adds_whole_periods(name, data):
    call = data.draw(UNWRAP[name]())
    added = call.run().phase - radians(call)
    np.testing.assert_allclose(wrap(added[np.isfinite(added)]), 0, atol=1e-3)


@pytest.mark.parametrize(("method", "ndim"), [("default", 2), ("default", 3), *((name, 2) for name in BASELINES)])
@examples(15)
@given(st.data())
def test_a_gentle_ramp_is_recovered(method, ndim, data):
    shape, axes = data.draw(stacks([ndim]))
    truth, period = data.draw(ramps(shape)), data.draw(one_of(None, tau, 360))
    phase = np.exp(1j * truth) if period is None else wrap(truth) * period / tau
    result = nm.unwrap(phase, period=period, axes=axes, method=method)
    np.testing.assert_allclose(np.ptp(result.phase - truth, axis=axes), 0, atol=1e-3 if method in BASELINES else 1e-9)
    assert not result.residues.any()


@examples(12)
@given(shapes(2), st.integers(1, 20), st.integers(0, 3))
@example((8, 8), 10, 1)
def test_a_ramp_that_only_just_wraps_has_no_fill(shape, step, past):
    """Its last pixels are far from all the others, as a marker such as 65535 would be."""
    truth = step * (sum(shape) - 2 - past - np.indices(shape).sum(axis=0))
    result = nm.unwrap(np.uint16(truth % 4096), period=4096)
    np.testing.assert_allclose(np.ptp(result.values - truth), 0, atol=0.01)


@pytest.mark.parametrize("name", ["unwrap-default", "unwrap-volume", "unwrap_echoes"])
@examples(15)
@given(st.data())
def test_the_units_of_the_magnitude_change_nothing(name, data):
    call = data.draw(UNWRAP.get(name, echo_calls)()).but(**({"coherence": None} if name in UNWRAP else {}))
    magnitude, factor = 2 + np.sin(data.draw(ramps(call.data.shape))), 2.0 ** data.draw(one_of(-40, -10, 10, 40))
    np.testing.assert_array_equal(call.run(magnitude=factor * magnitude).phase, call.run(magnitude=magnitude).phase)


@examples(25)
@given(echo_calls())
def test_echoes_gain_whole_cycles_and_keep_their_gaps(call):
    result = call.run()
    assert_gaps_are_kept(call, result.field, result)
    has_value = np.isfinite(result.phase)
    assert not has_value[~call.spread(call.valid)].any()
    assert call.options["find_fill"] or has_value[call.spread(call.valid)].all()
    np.testing.assert_allclose(wrap(result.phase - radians(call))[has_value], 0, atol=1e-3)


@examples(12)
@given(st.data(), one_of(2, 3).flatmap(shapes), echo_times)
def test_a_gentle_field_is_recovered(data, shape, times):
    offset, last = data.draw(ramps(shape, 0.3)), data.draw(ramps(shape, 0.4))
    hertz = 1000 * (last - np.median(last)) / (tau * max(times))  # of all that fit, the one centred on zero
    echoes = np.exp(1j * np.stack([offset + tau * hertz * time / 1000 for time in times]))
    np.testing.assert_allclose(nm.unwrap_echoes(echoes, times).field, hertz, atol=0.01)
