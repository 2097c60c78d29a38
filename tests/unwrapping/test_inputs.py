"""Every form that valid input takes."""

from math import tau

import numpy as np
import pytest

import napari_markov as nm
from napari_markov.simulation import wrap

METHODS = ("default", "frey", "least-squares", "branch-cut")


def assert_recovers(phase, truth, atol=1e-4):
    miss = phase - truth
    np.testing.assert_allclose(miss, tau * np.rint(miss.flat[0] / tau), atol=atol)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(">f4"),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(np.longdouble),
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        read_only,
        np.ma.array,
        np.ndarray.tolist,
    ],
)
def test_any_layout_gives_the_answer_and_is_left_unchanged(hill, convert):
    arrays = {"phase": wrap(hill), "coherence": np.full(hill.shape, 0.9, "f4"), "mask": np.ones(hill.shape, "f4")}
    given = {name: convert(array.copy()) for name, array in arrays.items()}
    assert_recovers(nm.unwrap(**given).phase, hill, 2e-3)
    for name, array in arrays.items():
        np.testing.assert_array_equal(given[name], convert(array))


@pytest.mark.parametrize(
    ("low", "period", "dtype"),
    [
        (0, tau, "f4"),
        (-180, 360, "f8"),
        (0, 1, "f4"),
        (-0.0037, 0.0074, "f4"),
        (0, 256, "u1"),
        (-4096, 8192, "i2"),
        (0, 4096, ">u2"),
        (-32768, 65536, "i2"),
    ],
)
@pytest.mark.parametrize("told", [True, False])
def test_any_period_given_or_found(hill, low, period, dtype, told):
    values = ((hill * period / tau - low) % period + low).astype(dtype)
    result = nm.unwrap(values, period=period if told else None)
    assert result.period == pytest.approx(period, rel=2e-3)
    assert_recovers(result.phase, hill, 0.08)
    np.testing.assert_allclose(result.values, result.phase * (result.period / tau), atol=1e-5 * period)


@pytest.mark.parametrize("step", [tau / 8, tau / 32, 1.3])
def test_regular_fringes_in_bytes(step):
    truth = step * np.indices((40, 160))[1]
    result = nm.unwrap(np.rint(truth / tau * 256).astype(int).astype("u1"))
    assert result.period == 256
    assert_recovers(result.phase, truth, 0.03)


def test_degrees_that_never_wrap():
    assert nm.unwrap(np.linspace(-178, 178, 60) + np.zeros((9, 1))).period == 360


def test_sentinels_do_not_spoil_the_period(hill):
    degrees = np.degrees(wrap(np.stack([hill, hill, hill])))
    degrees[0, 5, 5] = degrees[1] = -9999
    result = nm.unwrap(degrees, axes=(1, 2))
    assert result.period == 360
    np.testing.assert_array_equal(np.isnan(result.phase), degrees == -9999)


def test_fill_in_resampled_data(hill):
    phase = wrap(hill).repeat(3, axis=0).repeat(3, axis=1)
    phase[30:90, :140] = 0
    np.testing.assert_array_equal(np.isnan(nm.unwrap(phase).phase), phase == 0)


def test_ordinary_radians_are_never_rescaled(hill, rng):
    for phase in (hill, hill / 40, rng.uniform(-0.5, 0.5, hill.shape), 1.5 * (hill > 9), hill * 0 + 2):
        result = nm.unwrap(phase)
        assert result.period == tau
        np.testing.assert_array_equal(result.phase, phase)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "shape", [(1,), (40,), (1, 1), (1, 40), (40, 1), (2, 2), (2, 40), (3, 3), (1, 9, 9), (9, 9, 1)]
)
def test_thin_and_tiny_shapes(shape, method):
    truth = 2.5 + 0.9 * np.indices(shape).sum(axis=0)
    result = nm.unwrap(wrap(truth), method=method)
    assert result.phase.shape == result.confidence.shape == result.components.shape == shape
    assert_recovers(result.phase, truth)
    assert (result.components == 1).all() or truth.size == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [0, 1])
def test_nothing_or_one_pixel_valid(method, count):
    phase = np.full((12, 12), np.nan)
    phase[5, 5 : 5 + count] = 1
    result = nm.unwrap(phase, method=method, wavelength=0.05)
    np.testing.assert_array_equal(result.phase, phase)
    assert np.count_nonzero(result.confidence) == count


def test_every_way_of_marking_no_data_agrees(noisy):
    hole = np.zeros(noisy.phase.shape, bool)
    hole[100:160, :90] = hole[200:203, 200:202] = True
    expected = nm.unwrap(noisy.phase, mask=~hole)
    np.testing.assert_array_equal(np.isnan(expected.phase), hole)
    assert not expected.confidence[hole].any()
    variants = [np.where(hole, np.float32(fill), noisy.phase) for fill in (np.nan, np.inf, 0, -9999)]
    for phase in [*variants, np.ma.array(noisy.phase, mask=hole)]:
        np.testing.assert_array_equal(nm.unwrap(phase).phase, expected.phase)
    for options in ({"phase": np.exp(1j * noisy.phase) * ~hole}, {"coherence": np.where(hole, np.nan, 0.5)}):
        np.testing.assert_array_equal(np.isnan(nm.unwrap(**{"phase": noisy.phase} | options).phase), hole)


def test_lone_zeros_and_natural_plateaus_are_valid(hill):
    speckled = wrap(hill)
    speckled[5:60:9, 7] = 0
    bump = np.maximum(hill - 12, 0) ** 2 / 40
    chirp = (0.0095 * np.indices((128, 160))[1] ** 2 % tau / tau * 256).astype("u1")
    for phase in (chirp, speckled, wrap(bump), np.round(hill / 20, 1)):
        assert np.isfinite(nm.unwrap(phase).phase).all()


def test_fill_can_be_kept(hill):
    truth = np.where(hill > 12, hill, 11)
    phantom = wrap(truth)
    assert np.isnan(nm.unwrap(phantom).phase).any()
    assert_recovers(nm.unwrap(phantom, find_fill=False).phase, truth)


def test_threads_do_not_change_the_result(noisy):
    one, many = (nm.unwrap(noisy.phase, coherence=noisy.coherence, workers=workers) for workers in (1, 5))
    for name in ("phase", "confidence", "components"):
        np.testing.assert_array_equal(getattr(one, name), getattr(many, name))


def test_a_stack_is_unwrapped_image_by_image(noisy):
    phase, coherence = (np.stack(np.split(image[:, :120], 4)) for image in (noisy.phase, noisy.coherence))
    mask = np.ones(phase.shape[1:], bool)
    mask[:9] = False
    expected = np.stack([nm.unwrap(p, coherence=c, mask=mask).phase for p, c in zip(phase, coherence, strict=True)])
    np.testing.assert_array_equal(nm.unwrap(phase, coherence=coherence, mask=mask).phase, expected)
    phase, coherence, expected = (a.reshape(2, 2, 85, 120).transpose(2, 0, 3, 1) for a in (phase, coherence, expected))
    np.testing.assert_array_equal(nm.unwrap(phase, coherence=coherence, mask=mask, axes=(0, 2)).phase, expected)


def test_a_series_has_one_period_and_shares_a_reference(hill):
    degrees = np.degrees(wrap(np.stack([hill / 100, hill, -hill])))
    reference = np.zeros(degrees.shape, bool)
    reference[0, 30, 50] = True
    result = nm.unwrap(degrees, axes=(1, 2), reference=reference)
    assert result.period == 360
    np.testing.assert_array_equal(result.values[:, 30, 50], degrees[:, 30, 50])


@pytest.mark.parametrize("method", METHODS)
def test_progress_rises_to_one_and_can_cancel(noisy, method):
    fractions = []
    nm.unwrap(noisy.phase, method=method, progress=fractions.append, workers=1)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert any(0.1 < fraction < 0.9 for fraction in fractions)

    def interrupt(fraction):
        if fraction > 0.1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nm.unwrap(noisy.phase, method=method, progress=interrupt)
