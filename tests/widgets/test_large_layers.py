import dask.array as da
import makers
import numpy as np
import pytest

import napari_markov as nm
from napari_markov import simulation
from napari_markov.widgets.classify import ClassifyWidget
from napari_markov.widgets.denoise import DenoiseWidget
from napari_markov.widgets.segment import SegmentWidget

pytestmark = pytest.mark.usefixtures("all_large")
SHAPE = (410, 530)


@pytest.fixture
def store(tmp_path, monkeypatch):
    path = tmp_path / "result.zarr"
    monkeypatch.setattr("napari_markov.widgets.storing.ask_for_store", lambda *_: str(path.with_suffix("")))
    return path


@pytest.fixture
def interferogram(viewer, rng, tmp_path):
    scene = simulation.observe(simulation.terrain(SHAPE, 140, zoom=2), 0.7, 6, rng)
    for name, data in (("coh", scene.coherence), ("ifg", scene.phase)):
        viewer.open(makers.raster(tmp_path / f"{name}.tif", data, **makers.UTM), plugin="napari-markov")
    return scene


def test_a_large_raster_is_unwrapped_at_full_size_into_a_store(viewer, widget, run, interferogram, store, tmp_path):
    source = viewer.layers["ifg"]
    assert source.multiscale
    widget.extras["components"].setChecked(True)
    assert f"Saved as {store}" in run(widget)
    layer = viewer.layers["ifg unwrapped"]
    assert layer.multiscale
    assert isinstance(layer.data[0], da.Array)
    assert interferogram.percent_wrong(layer.data[0].compute()) < 0.1
    np.testing.assert_array_equal(layer.extent.world, source.extent.world)
    layer.save(str(tmp_path / "unw.tif"), plugin="napari-markov")
    assert nm.read(tmp_path / "unw.tif").header.grid.location["crs"] == makers.UTM["crs"]
    (reopened,) = viewer.open(tmp_path / "result_components.zarr", plugin="napari-markov")
    assert type(reopened).__name__ == "Labels"
    np.testing.assert_array_equal(reopened.extent.world, source.extent.world)
    assert "exists already" in run(widget)


def test_declining_a_store_does_nothing(viewer, widget, run, interferogram, monkeypatch):
    monkeypatch.setattr("napari_markov.widgets.storing.ask_for_store", lambda *_: "")
    run(widget)
    assert len(viewer.layers) == 2


def test_a_preview_needs_no_store(viewer, widget, finish, interferogram, monkeypatch):
    monkeypatch.setattr("napari_markov.widgets.preview._LARGE_SIDE", 350)
    assert not widget.preview_button.isHidden()
    viewer.reset_view()
    widget.preview_button.click()
    finish(widget)
    layer = viewer.layers["ifg unwrapped (preview)"]
    top, left = np.rint(viewer.layers["ifg"].world_to_data(layer.data_to_world((0, 0)))).astype(int)
    assert layer.data.shape == (350, 350)
    np.testing.assert_allclose(simulation.wrap(layer.data - interferogram.phase[top:, left:][:350, :350]), 0, atol=1e-4)


@pytest.mark.parametrize("kind", [DenoiseWidget, ClassifyWidget, SegmentWidget])
def test_the_other_widgets_preview_and_store(viewer, qtbot, run, finish, rng, store, kind):
    water = simulation.gaussian_process(rng, SHAPE, 20) > 0.7
    image = da.from_array(simulation.speckle(np.where(water, 0.05, 1), 5, rng), 128)
    viewer.add_image([image, image[::2, ::2]], name="vv")
    viewer.add_labels(simulation.scribble(water + 1, rng), name="seeds")
    qtbot.addWidget(widget := kind(viewer))
    if kind is ClassifyWidget:
        widget.form.controls["classes"].widget.value = "2"
    widget.preview_button.click()
    finish(widget)
    assert any("preview" in layer.name for layer in viewer.layers), widget.status.text()
    assert "Saved as" in run(widget)
    assert not any("preview" in layer.name for layer in viewer.layers)
    saved = nm.read(store).data.compute()
    found = {DenoiseWidget: saved < 0.25, ClassifyWidget: saved == 1, SegmentWidget: saved == 2}[kind]
    assert np.mean(found == water) > 0.97


def test_a_small_lazy_layer_gives_an_ordinary_one(viewer, widget, run, hill):
    viewer.add_image(da.from_array(simulation.wrap(hill), 30), name="phase")
    run(widget)
    assert isinstance(viewer.layers[-1].data, np.ndarray)
