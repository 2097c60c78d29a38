"""Several widgets at once, where one's result goes into the next."""

import json

import makers
import numpy as np
import pytest
import rasterio
from qtpy.QtWidgets import QPushButton

import napari_markov as nm
from napari_markov import simulation
from napari_markov.widgets.classify import ClassifyWidget
from napari_markov.widgets.denoise import DenoiseWidget
from napari_markov.widgets.segment import SegmentWidget


@pytest.fixture
def docks(viewer, qtbot):
    widgets = DenoiseWidget(viewer), ClassifyWidget(viewer), SegmentWidget(viewer)
    for each in widgets:
        qtbot.addWidget(each)
    return widgets


def sources(widgets):
    return [each.form.source for each in widgets]


def test_labelling_takes_the_magnitude_and_then_its_denoised_copy(viewer, docks, widget, run, tmp_path):
    makers.echo_files(tmp_path, times=(4,))
    (magnitude,) = viewer.open(tmp_path / "gre_e1.nii.gz", plugin="napari-markov")
    (phase,) = viewer.open(tmp_path / "gre_e1_ph.nii.gz", plugin="napari-markov")
    assert sources([*docks, widget]) == [magnitude] * 3 + [phase]
    docks[0].extras["removed"].setChecked(True)
    run(docks[0])
    clean = viewer.layers["gre_e1 denoised"]
    run(widget)
    assert sources([*docks, widget]) == [magnitude, clean, clean, phase]


def test_a_report_goes_with_its_layers(viewer, docks, run, rng):
    viewer.add_image(rng.normal(np.kron(np.eye(3), np.ones((20, 20))), 0.1))
    assert "Means" in run(docks[1])
    assert not docks[1].size_table.isHidden()
    viewer.layers.clear()
    assert (docks[1].status.text(), docks[1].size_table.isHidden()) == ("", True)


def test_a_field_map_is_selected_and_saved_with_a_sidecar_that_replaces_none(viewer, widget, run, tmp_path):
    makers.echo_files(tmp_path)
    for path in sorted(tmp_path.glob("*.nii.gz")):
        viewer.open(path, plugin="napari-markov")
    widget.extras["confidence"].setChecked(True)
    run(widget)
    (tmp_path / "taken.json").write_text("{}")
    for name in ("b0", "taken"):
        viewer.layers.selection.active.save(str(tmp_path / f"{name}.nii.gz"))
    assert json.loads((tmp_path / "b0.json").read_bytes()) == {"Units": "Hz", "IntendedFor": "bold.nii.gz"}
    assert (tmp_path / "taken.json").read_text() == "{}"


def test_a_geotiff_from_naparis_own_reader_keeps_its_place_bands_and_no_data(viewer, docks, run, tmp_path, rng):
    bands = 10 * np.log10(simulation.speckle(np.full((2, 50, 60), 0.05), 4, rng))
    bands[:, :9] = -9999
    path = makers.raster(tmp_path / "scene.tif", bands, nodata=-9999, interleave="band", **makers.UTM)
    viewer.open(path, plugin="napari")
    run(docks[0])
    viewer.layers[-1].save(str(tmp_path / "clean.tif"))
    with rasterio.open(tmp_path / "clean.tif") as saved:
        assert (saved.crs, saved.transform) == tuple(makers.UTM.values())
    np.testing.assert_array_equal(viewer.layers[-1].data, nm.denoise(nm.read(path).data, axes=(1, 2)).image)
    docks[2].findChild(QPushButton, "paint seeds").click()
    assert viewer.layers["seeds"].data.shape == (50, 60)
