from math import tau

import numpy as np
import pytest

import napari_markov as nm
from napari_markov import simulation
from napari_markov.simulation import wrap, wrong_cycles

SHAPE = (32, 56, 48)
ACROSS = np.arange(SHAPE[2]) - 24.0


@pytest.fixture(scope="module")
def head():
    rng = np.random.default_rng(4)
    return *simulation.head_field(rng, SHAPE, tesla=2), 6 * simulation.gaussian_process(rng, SHAPE, 10)


def scan(head, times, sigma=6, bipolar=0, shift=0, decay=30):
    magnitude, hertz, offset = head
    offsets = offset + np.arange(len(times)).reshape(-1, 1, 1, 1) % 2 * bipolar
    echoes = simulation.acquire(
        magnitude, hertz + shift, offsets, np.array(times), sigma, np.random.default_rng(0), decay
    )
    return echoes, echoes.signal[1] > 0.6 * np.median(echoes.signal[1][magnitude > 0])


@pytest.mark.parametrize(
    ("times", "options"),
    [
        ((5, 7.5), {}),
        ((4, 8, 12), {}),
        ((4, 8, 12, 16, 20), {"sigma": 30}),
        ((3, 5, 14, 30), {}),
        ((4, 4.5, 20), {}),
        ((4, 9, 15), {"shift": 140}),  # more than half of one over the spacing, but no alias fits
        ((3, 6, 12, 24, 48, 70), {"decay": 12}),
        ((4, 8, 12), {"bipolar": 0.8}),
        ((4, 8, 12, 16), {"bipolar": 0.5 * ACROSS + 2}),
        ((4, 5, 20), {"bipolar": 0.15 * ACROSS}),
        ((3, 6, 11), {"bipolar": 0.05 * ACROSS + 1}),
        ((3, 6, 11, 18, 22), {"bipolar": 0.003 * ACROSS**2 - 1}),
    ],
)
@pytest.mark.parametrize("has_magnitude", [True, False])
def test_field_and_phase_match_the_truth(head, times, options, has_magnitude):
    echoes, tissue = scan(head, times, **options)
    result = nm.unwrap_echoes(echoes.phase, times, magnitude=echoes.magnitude if has_magnitude else None)
    sigma, column = options.get("sigma", 6), np.reshape(times, (-1, 1))
    weights = (echoes.signal[:, tissue] / sigma) ** 2
    lever = column - np.average(column + 0 * weights, axis=0, weights=weights)
    least_error = 1000 / tau / np.sqrt((weights * lever**2).sum(axis=0))  # Cramér-Rao
    errors = abs(result.field - head[1] - options.get("shift", 0))[tissue] / least_error
    assert np.median(errors) < 1  # 0.67 at the bound
    assert np.mean(errors > 6) < 0.02
    clear = tissue & (echoes.signal > 2 * sigma)
    assert wrong_cycles(result.phase, echoes.phase, echoes.truth, clear)[clear].mean() < 0.003
    np.testing.assert_allclose(wrap(result.phase - echoes.phase), 0, atol=1e-4)
    assert result.bipolar == ("bipolar" in options)


def test_the_field_is_the_weighted_least_squares_slope(head):
    times = np.array([3, 7, 12.0])
    echoes, tissue = scan(head, times, sigma=2)
    result, voxel = nm.unwrap_echoes(echoes.phase, times, magnitude=echoes.magnitude), (slice(None), 20, 30, 22)
    assert tissue[voxel[1:]]
    slope = np.polyfit(times, result.phase[voxel], 1, w=echoes.magnitude[voxel])[0]
    assert result.field[voxel[1:]] == pytest.approx(1000 * slope / tau, abs=0.01)


def test_of_the_aliases_the_median_nearest_zero_is_taken_and_said(head):
    echoes, tissue = scan(head, (4, 8, 12), shift=290)
    result = nm.unwrap_echoes(echoes.phase, (4, 8, 12), magnitude=echoes.magnitude)
    assert np.median((result.field - head[1])[tissue]) == pytest.approx(290 - 250, abs=0.5)
    assert result.ambiguity == 250
    assert "multiples of 250 Hz" in result.summary()


def test_a_reference_chooses_the_alias():
    hertz, times = np.linspace(0, 900, 60) + np.zeros((20, 1)), np.array([2, 6.0])
    phase = wrap(tau * hertz * times[:, None, None] / 1000)
    result = nm.unwrap_echoes(phase, times, reference=hertz < 20)
    np.testing.assert_allclose(result.field, hertz, atol=0.01)


@pytest.mark.parametrize("slices", [np.s_[18], np.s_[18:19]])
def test_a_single_slice(head, slices):
    echoes, tissue = scan(head, (4, 9, 15), bipolar=0.1 * ACROSS)
    result = nm.unwrap_echoes(echoes.phase[:, slices], (4, 9, 15), magnitude=echoes.magnitude[:, slices])
    assert np.percentile(abs(result.field - head[1][slices])[tissue[slices]], 95) < 5


def test_order_axis_units_and_threads_change_nothing(head):
    echoes, tissue = scan(head, (4, 9, 15))
    expected = nm.unwrap_echoes(echoes.phase, (4, 9, 15), magnitude=echoes.magnitude, workers=1)
    phase, magnitude = (np.moveaxis(array[[2, 0, 1]], 0, -1) for array in (echoes.phase, echoes.magnitude))
    result = nm.unwrap_echoes(np.degrees(phase), (15, 4, 9), magnitude=magnitude * 1e9, echo_axis=-1, workers=3)
    assert result.period == 360
    np.testing.assert_allclose(result.field[tissue], expected.field[tissue], atol=0.01)
    np.testing.assert_allclose(result.phase[tissue, 0], expected.phase[2, tissue], atol=1e-3)


def test_a_time_series_of_complex_echoes(head):
    (first, tissue), (second, _) = scan(head, (4, 8)), scan(head, (4, 8), shift=20)
    series = np.stack([each.magnitude * np.exp(1j * each.phase) for each in (first, second)])
    result = nm.unwrap_echoes(series, (4, 8), echo_axis=1, axes=(2, 3, 4), mask=tissue, spacing=(3, 2, 2))
    assert np.nanmedian(result.field - head[1], axis=(1, 2, 3)) == pytest.approx([0, 20], abs=0.3)


@pytest.mark.parametrize(("low", "period"), [(-np.pi, tau), (-4096, 8192), (0, 4096)])
@pytest.mark.parametrize("form", ["volume", "none", "one"])
def test_a_phase_difference(head, low, period, form):
    echoes, tissue = scan(head, (5, 15))
    values = (wrap(echoes.phase[1] - echoes.phase[0]) / tau + 0.5) * period + low
    given = values[None] if form == "one" else values
    result = nm.unwrap_echoes(given, (5, 15), magnitude=echoes.magnitude[0], echo_axis=None if form == "none" else 0)
    assert result.phase.shape == given.shape
    assert np.percentile(abs(result.field - head[1])[tissue], 99) < 5


def test_no_data_stays_where_it_is(head):
    echoes, tissue = scan(head, (4, 8, 12))
    phase = echoes.phase.copy()
    phase[2, 16, 20:30], phase[0, 20, 30, 22] = np.nan, np.inf
    result = nm.unwrap_echoes(phase, (4, 8, 12), magnitude=echoes.magnitude)
    assert np.argwhere(np.isnan(result.field)).tolist() == [[20, 30, 22]]
    assert np.isnan(result.phase[2, 16, 20:30]).all()
    assert np.percentile(abs(result.field - head[1])[16, 20:30][tissue[16, 20:30]], 95) < 10
    assert "No pixel" in nm.unwrap_echoes(phase, (4, 8, 12), mask=np.zeros(SHAPE)).summary()


@pytest.mark.parametrize("shape", [(1,), (9,), (1, 1), (2, 2), (1, 1, 1), (1, 7, 1), (2, 2, 2)])
def test_tiny_shapes(shape):
    hertz, times = 7.0 * np.indices(shape).sum(axis=0) + 11, np.array([3, 7, 12.0])
    result = nm.unwrap_echoes(wrap(1 + tau * np.multiply.outer(times, hertz) / 1000), times)
    np.testing.assert_allclose(result.field, hertz, atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"echo_times": (0.004, 0.008, 0.012)}, "look like seconds"),
        ({"echo_times": (4000, 8000, 12000)}, "too long"),
        ({"echo_times": (4, 8)}, "has 3 echoes along echo_axis 0, but there are 2"),
        ({"echo_times": (4, 8, 8)}, "two or more different"),
        ({"echo_times": 4}, "echo_times must be"),
        ({"echo_times": (4, np.nan, 9)}, "echo_times must be"),
        ({"echo_axis": None}, "needs two echo_times"),
        ({"echo_axis": 7}, "echo_axis must be"),
        ({"axes": (0, 1)}, "must not include echo_axis"),
        ({"magnitude": np.ones((2, 8, 9))}, "magnitude has shape"),
        ({"magnitude": -np.ones((8, 9))}, "magnitude has values"),
        ({"spacing": (1,)}, "spacing needs"),
        ({"phase": np.zeros((3, 2, 4, 4, 4))}, "give axes"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        nm.unwrap_echoes(**{"phase": np.zeros((3, 8, 9)), "echo_times": (4, 8, 12)} | options)
