import numpy as np
import pytest

import napari_markov as nm
from napari_markov.widgets.denoise import DenoiseWidget


@pytest.fixture
def widget(viewer, qtbot):
    widget = DenoiseWidget(viewer)
    qtbot.addWidget(widget)
    return widget


@pytest.mark.parametrize(("key", "found"), [("noisy-mri", "Rician noise, sigma 14"), ("speckled-sar", "Speckle of 2")])
def test_one_click_on_each_sample(viewer, widget, run, key, found):
    (source,) = viewer.open_sample("napari-markov", key)
    widget.extras["removed"].setChecked(True)
    assert found in run(widget)
    _, removed, clean = viewer.layers
    np.testing.assert_allclose(clean.data + removed.data, source.data, atol=1e-3)
    assert (clean.contrast_limits, clean.gamma) == (source.contrast_limits, source.gamma)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_preview_lies_on_the_slice_on_show_and_is_replaced(viewer, widget, run, finish, rng, order):
    truth = 40.0 * np.indices((12, 30, 20)).sum(axis=0)
    source = viewer.add_image(truth + rng.normal(0, 4, truth.shape), scale=(3, -1, 2), translate=(5, 6, 7))
    viewer.dims.order = order
    viewer.dims.set_point(range(3), source.data_to_world((9, 4, 15)))
    for strength in (1, 1.5):
        widget.form.controls["strength"].widget.value = strength
        widget.preview_button.click()
        finish(widget)
    _, preview = viewer.layers
    assert preview.data.shape[order[0]] == 1
    index = tuple(np.rint(preview.world_to_data(viewer.dims.point)).astype(int))
    assert preview.data[index] == pytest.approx(truth[9, 4, 15], abs=6)
    run(widget)
    _, result = viewer.layers
    np.testing.assert_array_equal(result.data, nm.denoise(source.data, strength=1.5).image)


def test_wrapped_phase_is_refused(viewer, widget, run):
    viewer.open_sample("napari-markov", "interferogram")
    assert "wrapped phase" in run(widget)
