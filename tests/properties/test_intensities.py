"""`denoise`, `restore` and `sample`."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from strategies import (
    DENOISE,
    LAYOUTS,
    PRIORS,
    RESTORE,
    examples,
    intensities,
    layouts,
    neighbourhoods,
    one_of,
    regions,
    seeds,
    shapes,
    spacings,
)

import napari_markov as nm


@pytest.mark.parametrize("name", DENOISE)
@examples(20)
@given(st.data())
def test_denoise_gives_nan_at_no_data_only(name, data):
    call = data.draw(DENOISE[name]())
    image = call.run().image
    assert np.isfinite(image[call.valid]).all()
    assert np.isnan(image[~call.valid]).all()
    is_double = call.data.dtype.kind in "fc" and call.data.real.itemsize > 4
    assert image.real.dtype == (np.float64 if is_double else np.float32)


@pytest.mark.parametrize("name", DENOISE | RESTORE)
@examples(15)
@given(st.data())
def test_the_result_scales_with_the_units(name, data):
    call = data.draw((DENOISE | RESTORE)[name](dtypes=("float32", "float64")))
    # Signed values are told from decibels by their size, so their noise is named.
    call = call.but(noise="gaussian") if (call.data < 0).any(where=call.valid) else call
    factor, sigma = 2.0 ** data.draw(one_of(-40, -10, 10, 40)), call.options.get("sigma")
    result, scaled = call.run(), call.but(call.data * factor).run(sigma=sigma and sigma * factor)
    assert scaled.noise == result.noise
    np.testing.assert_allclose(scaled.image / factor, result.image, rtol=1e-3, atol=0.05)


@pytest.mark.parametrize("name", DENOISE | RESTORE)
@examples(10)
@given(st.data(), one_of(2, 3).flatmap(lambda ndim: shapes(ndim, 33 * 17)), one_of(40, 0, -3))
def test_gaps_do_not_drag_a_constant_image(name, data, shape, level):
    function, method = name.split("-")
    mask = data.draw(regions(shape, ("most", "half", "box", "one pixel")))
    result = getattr(nm, function)(np.where(mask, level, 1000), noise="gaussian", mask=mask, method=method)
    np.testing.assert_allclose(result.image[mask], level, atol=0.01)


@pytest.mark.parametrize("name", RESTORE)
@examples(25)
@given(st.data())
def test_restore_fills_every_image_that_has_data(name, data):
    call = data.draw(RESTORE[name]())
    image, has_data = call.run().image, call.valid.any(call.options["axes"], keepdims=True)
    np.testing.assert_array_equal(np.isfinite(image), np.broadcast_to(has_data, image.shape))
    assert not np.isinf(image).any()


@pytest.mark.parametrize("name", ["restore-default", "restore-icm"])
@examples(35)
@given(st.data())
def test_energies_do_not_rise(name, data):
    energies = data.draw(RESTORE[name]()).run().energies
    assert np.isfinite(energies).all()
    assert (np.diff(energies) <= 1e-6 * abs(energies).max()).all()  # sums in single precision


@pytest.mark.parametrize("name", RESTORE)
@examples(12)
@given(st.data(), one_of(2, 3).flatmap(lambda ndim: shapes(ndim, 33 * 17)), one_of(*PRIORS))
def test_the_last_energy_is_the_documented_one_of_the_result(name, data, shape, prior):
    image, method = data.draw(intensities(shape, ["float64"], signed=True)), name.split("-")[1]
    result = nm.restore(image, prior=prior, noise="gaussian", sigma=6, method=method, iterations=20)
    energy = ((result.image - image) ** 2).sum() / 2 + result.weight * result.prior.energy(result.image)
    assert result.energies[-1] == pytest.approx(energy, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("prior", PRIORS)
@examples(5)
@given(shapes(3, 33 * 33), one_of(18, 26), seeds)
@example((31, 2, 15), 26, 0)
def test_diagonal_neighbours_work_in_thin_volumes(prior, shape, neighbours, seed):
    """Their reach sets the padding, which NUMBA_BOUNDSCHECK=1 holds the kernels to."""
    image = np.random.default_rng(seed).normal(size=shape)
    result = nm.restore(image, prior=prior, neighbours=neighbours, noise="gaussian", iterations=3)
    assert np.isfinite(result.image).all()
    assert result.energies[-1] <= result.energies[0]


@st.composite
def chains(draw):
    """The arguments of `sample`."""
    shape = draw(shapes(draw(one_of(2, 3, 1))))
    return {
        "shape": shape,
        "prior": draw(one_of(*PRIORS)),
        "temperature": draw(one_of(1, 0.01, 100)),
        "states": draw(one_of(None, 2, 5, (-1, 1), (0.5, 40, 7))),
        "neighbours": draw(neighbourhoods(len(shape))),
        "spacing": draw(spacings(len(shape))),
        "sweeps": draw(one_of(1, 10)),
        "rng": draw(seeds),
    }


@examples(35)
@given(chains())
def test_a_sample_takes_only_its_states_and_follows_from_its_seed(chain):
    drawn = nm.sample(**chain, workers=1)
    assert drawn.shape == chain["shape"]
    assert np.isfinite(drawn).all()
    if states := chain["states"] or (chain["prior"] == "potts" and 2):
        assert np.isin(drawn, range(states) if isinstance(states, int) else states).all()
    np.testing.assert_array_equal(nm.sample(**chain, workers=3), drawn)


@examples(20)
@given(chains(), one_of((-1, 2), (0, 0.25), (10, 11)))
def test_a_sample_keeps_within_its_limits(chain, limits):
    prior = nm.Prior("tv" if chain["prior"] == "potts" else chain["prior"], limits=limits)
    drawn = nm.sample(**chain | {"prior": prior, "states": None})
    assert limits[0] <= drawn.min() <= drawn.max() <= limits[1]


@examples(25)
@given(st.data(), chains(), layouts)
def test_a_chain_depends_on_the_values_of_its_start_alone_and_leaves_it(data, chain, layout):
    start = data.draw(intensities(chain["shape"]))
    other = LAYOUTS[layout](start)
    np.testing.assert_array_equal(nm.sample(**chain, start=other), nm.sample(**chain, start=start.copy()))
    np.testing.assert_array_equal(other, start)
