from math import tau

import dask
import dask.array as da
import numpy as np
import pytest
import zarr

import napari_markov as nm
from napari_markov import simulation
from napari_markov.simulation import wrap, wrong_cycles

pytestmark = pytest.mark.usefixtures("small_tiles")

SHAPE = (600, 640)
Y, X = np.indices(SHAPE)
BAND = (abs(Y - 290 - 0.05 * X) < 14) & (X < 520)  # it crosses whole tiles, and ends inside the scene
LAKE = ((Y - 300) / 45) ** 2 + ((X - 320) / 260) ** 2 < 1


def lazy(array, chunks=(130, 250)):
    return da.from_array(array, chunks)


@pytest.mark.parametrize(
    ("coherence", "looks", "noise", "water"),
    [
        (0.7, 8, None, None),
        (0.5, 4, None, None),
        (0.45, 2, None, None),
        (0.7, 6, BAND, None),
        (0.7, 6, LAKE, None),
        (0.6, 5, None, LAKE),
        (0.7, 6, None, BAND),
    ],
)
def test_tiles_make_few_more_errors(rng, coherence, looks, noise, water):
    truth = simulation.terrain(SHAPE, 130, zoom=2)
    gamma = simulation.patchy_coherence(rng, SHAPE, coherence, 0.15) * (1 if noise is None else 1 - 0.97 * noise)
    scene, mask = simulation.observe(truth, gamma, looks, rng), None if water is None else ~water
    where = scene.signal & (True if mask is None else mask)
    whole = nm.unwrap(scene.phase, coherence=scene.coherence, mask=mask)
    tiled = nm.unwrap(lazy(scene.phase), coherence=lazy(scene.coherence, 77), mask=mask)
    assert tiled.phase.npartitions >= 9
    phase, confidence, components, residues = dask.compute(
        tiled.phase, tiled.confidence, tiled.components, tiled.residues
    )
    errors = [wrong_cycles(each, scene.phase, truth, where)[where].sum() for each in (phase, whole.phase)]
    assert errors[0] <= 1.1 * errors[1] + 5
    np.testing.assert_array_equal(np.isnan(phase), np.isnan(whole.phase))
    np.testing.assert_allclose(np.nan_to_num(wrap(phase - scene.phase)), 0, atol=1e-4)
    np.testing.assert_array_equal(residues, whole.residues)
    assert abs(confidence - whole.confidence).mean() < 0.02
    assert np.mean((components == 1) == (whole.components == 1)) > 0.95
    assert tiled.looks == pytest.approx(whole.looks, rel=0.2)


def test_a_fault_across_whole_tiles_shifts_neither_side(rng):
    truth, distance = simulation.rupture(700, 6)
    scene = simulation.observe(truth, 0.7 * (1 - 0.8 * np.exp(-((distance / 4) ** 2))), 8, rng)
    whole, tiled = (nm.unwrap(each, coherence=scene.coherence).phase for each in (scene.phase, lazy(scene.phase)))
    assert scene.percent_wrong(tiled.compute()) < scene.percent_wrong(whole) + 0.1


def test_a_gap_wider_than_a_tile_is_crossed_by_the_slope():
    truth, land = 0.4 * X - 0.3 * Y, abs(X - 320) > 180
    result = nm.unwrap(lazy(wrap(truth)), mask=land, find_fill=False)
    phase, components = dask.compute(result.phase, result.components)
    assert np.ptp((phase - truth)[land]) < 1e-3
    assert {components[9, 9], components[-9, -9]} == {1, 2}


def test_flat_ground_that_covers_whole_tiles_is_kept():
    truth = 0.2 * np.maximum(X - 400, 0)
    np.testing.assert_allclose(nm.unwrap(lazy(wrap(truth))).phase, truth, atol=1e-4)


def test_untagged_fill_that_covers_whole_tiles(rng):
    phase = wrap(0.2 * X + rng.normal(0, 0.3, SHAPE)) * (X + Y > 700)
    np.testing.assert_array_equal(np.isnan(nm.unwrap(lazy(phase)).phase), phase == 0)


@pytest.mark.parametrize("has_reference", [True, False])
def test_period_reference_and_displacement_are_global(rng, has_reference):
    truth = 12 * np.exp(-((X - 500) ** 2 + (Y - 100) ** 2) / 9000) + rng.normal(
        0, 0.05, SHAPE
    )  # most tiles do not wrap
    options = {"reference": (abs(X - 430) < 40) & (abs(Y - 100) < 9) if has_reference else None, "wavelength": 0.05}
    degrees = np.degrees(wrap(truth))
    whole, tiled = nm.unwrap(degrees, **options), nm.unwrap(lazy(degrees), **options)
    assert tiled.period == 360
    assert tiled.summary() == "Period 360."
    for name, tolerance in (("values", 1e-3), ("phase", 1e-4), ("displacement", 1e-6)):
        np.testing.assert_allclose(getattr(tiled, name), getattr(whole, name), atol=tolerance)


def test_a_stack_equals_its_images_and_computes_only_those_asked_for(rng, hill):
    stack, read = np.exp(1j * (np.multiply.outer([1, -1, 0.5], hill) + rng.normal(0, 0.4, (3, *hill.shape)))), []
    reference = np.zeros(stack.shape, bool)
    reference[1, 30, 50] = True

    def noted(block, block_id):
        read.append(block_id[0])
        return block

    options = {"axes": (1, 2), "reference": reference, "wavelength": 0.05}
    tiled = nm.unwrap(lazy(stack, (1, 33, -1)).map_blocks(noted, meta=stack[:0, :0, :0]), **options)
    whole = nm.unwrap(stack, **options)
    read.clear()
    np.testing.assert_array_equal(tiled.phase[2], whole.phase[2])
    assert set(read) == {2}
    np.testing.assert_array_equal(tiled.components, whole.components)
    np.testing.assert_allclose(tiled.displacement, whole.displacement, atol=1e-9)


def test_a_volume_from_zarr(rng):
    magnitude, hertz = simulation.head_field(rng, (70, 80, 72))
    echo = simulation.acquire(magnitude, hertz, 0, np.array([22]), 25, rng)
    phase, signal = echo.phase[0], echo.signal[0] > 30
    whole = nm.unwrap(phase, magnitude=echo.magnitude[0]).phase
    tiled = nm.unwrap(zarr.array(phase, chunks=(9, 30, 72)), magnitude=echo.magnitude[0]).phase
    assert tiled.npartitions > 4
    errors = [wrong_cycles(np.asarray(each), phase, echo.truth[0], signal)[signal].sum() for each in (tiled, whole)]
    assert errors[0] <= 1.1 * errors[1] + 5


def test_no_tile_ends_along_a_periodic_axis():
    truth, mask = 22 * np.sin(tau * X / 640) + 0.1 * Y, abs(X - 320) > 150
    phase = nm.unwrap(lazy(wrap(truth)), mask=mask, wrap_around=1, find_fill=False).phase
    assert phase.numblocks[0] > 1 == phase.numblocks[1]
    assert np.ptp((phase.compute() - truth)[mask]) < 1e-3


def test_a_small_lazy_image_gives_the_same_as_dask_arrays(hill):
    result = nm.unwrap(lazy(wrap(hill), 20))
    assert isinstance(result.confidence, da.Array)
    np.testing.assert_array_equal(result.phase, nm.unwrap(wrap(hill)).phase)


def test_wraps_that_the_sample_missed_are_not_read_as_radians(hill):
    stack = np.degrees(wrap(np.array([hill / 99] * 13)))
    stack[1] = np.degrees(wrap(hill))
    with pytest.raises(ValueError, match="wraps at 360 in places"):
        nm.unwrap(lazy(stack, (1, -1, -1)), axes=(1, 2)).phase.compute()


def test_nothing_valid():
    assert np.isnan(nm.unwrap(da.full(SHAPE, np.nan), wavelength=0.05).displacement.compute()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coherence": da.full(SHAPE, 255)}, "coherence has values"),
        ({"mask": np.ones((5, 5))}, "mask has shape"),
        ({"reference": X < 5, "mask": X > 9}, "reference covers only no-data"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        nm.unwrap(lazy(wrap(0.1 * X)), **options).phase.compute()
