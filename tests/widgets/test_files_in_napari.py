import makers
import nibabel
import numpy as np
import pytest
import rasterio
import tifffile
from napari.layers import Image, Labels
from npe2 import PluginManager
from PIL import Image as Picture

from napari_markov.simulation import wrap

PLUGIN = "napari-markov"


def test_a_complex_raster_from_drop_to_saved_result(viewer, widget, run, tmp_path, hill):
    source = makers.raster(
        tmp_path / "20180106.tif", (2 + hill) * np.exp(1j * hill), {"WAVELENGTH": "0.0555"}, **makers.UTM
    )
    magnitude, phase = viewer.open(source, plugin=PLUGIN)
    assert phase.colormap.name == "twilight_shifted"
    np.testing.assert_allclose(phase.data_to_world((0, 0)), (-4_399_990, 500_015))
    assert (widget.arguments()["phase"], widget.arguments()["magnitude"]) == (phase, magnitude)
    with pytest.raises(OSError, match="holds more than this layer"):
        phase.save(str(source))
    widget.extras["displacement"].setChecked(True)
    run(widget)
    viewer.layers[-1].save(str(tmp_path / "out.tif"))
    with rasterio.open(tmp_path / "out.tif") as saved:
        assert (saved.crs, saved.transform, saved.units) == (*makers.UTM.values(), ("m",))
        np.testing.assert_allclose(saved.read(1), (hill.mean() - hill) * 0.0555 / (4 * np.pi), atol=1e-6)


def test_a_tiff_keeps_its_place_though_naparis_own_writer_was_found_first(viewer, tmp_path, hill):
    manager = PluginManager.instance()
    manager.disable(PLUGIN)
    manager.enable(PLUGIN)
    assert manager.get_writer("out.tif", ["image"])[0].plugin_name == "napari"
    (layer,) = viewer.open(makers.raster(tmp_path / "in.tif", hill, **makers.UTM), plugin=PLUGIN)
    layer.save(str(tmp_path / "out.tif"))
    with rasterio.open(tmp_path / "out.tif") as saved:
        assert (saved.crs, saved.transform) == tuple(makers.UTM.values())
    for kind in ("image", "labels"):  # the save dialog shows the first
        assert next(manager.iter_compatible_writers([kind])).plugin_name == PLUGIN


@pytest.mark.parametrize("name", ["a.png", "b.PNG", "a.tif", "b.TIF"])
@pytest.mark.parametrize("levels", [1, 2])
def test_the_dialogs_first_choice_saves_an_ordinary_picture(viewer, tmp_path, rng, name, levels):
    colour = rng.integers(0, 255, (40, 50, 3), "u1")
    viewer.add_image([colour, colour[::2, ::2]] if levels > 1 else colour)
    ours, _ = PluginManager.instance().get_writer("a.tif", ["image"], PLUGIN)
    viewer.layers.save(str(tmp_path / name), _writer=ours)
    np.testing.assert_array_equal(Picture.open(tmp_path / name), colour)


@pytest.mark.filterwarnings("error::UserWarning")
def test_an_oblique_volume_its_result_and_its_seeds(viewer, widget, run, tmp_path, hill):
    truth, matrix = hill[:, None] + np.arange(5)[:, None], makers.affine((20, -15, 10), (1, 2, 0), (1, 5, -1))
    (source,) = viewer.open(makers.nifti(tmp_path / "sub-1_phase.NII", wrap(truth), matrix), plugin=PLUGIN)
    viewer._new_labels()  # napari's own button, which copies no metadata
    seeds = viewer.layers[-1]
    seeds.data[source.data == wrap(truth)[11, 2, 33]] = 3
    run(widget)
    (result,) = (layer for layer in viewer.layers if "unwrapped" in layer.name)
    for layer in (seeds, result):
        layer.save(str(tmp_path / f"{type(layer).__name__}.nii.gz"))
    saved_seeds, saved = (nibabel.load(tmp_path / f"{kind}.nii.gz") for kind in ("Labels", "Image"))
    np.testing.assert_array_equal(saved_seeds.dataobj, 3 * (wrap(truth) == wrap(truth)[11, 2, 33]))
    assert np.ptp(saved.get_fdata() - truth) < 1e-4
    for image in (saved_seeds, saved):
        np.testing.assert_allclose(image.affine, matrix, atol=1e-5)
    assert isinstance(viewer.open(tmp_path / "Labels.nii.gz", plugin=PLUGIN)[0], Labels)


def test_a_dicom_folder_is_preselected(viewer, widget, tmp_path, rng):
    for number, kind in ((3, "M"), (4, "P")):
        makers.dicom_series(tmp_path / "study", rng.integers(0, 4096, (4, 20, 20)), number, kind)
    magnitude, phase = viewer.open(tmp_path / "study", plugin=PLUGIN)
    assert widget.arguments() == {"phase": phase, "magnitude": magnitude, "axes": (0, 1, 2), "spacing": (5, 2, 1.5)}


def test_ordinary_files_open_and_save_as_in_napari(viewer, tmp_path, rng):
    colour, pages = rng.integers(0, 255, (40, 50, 3), "u1"), rng.random((5, 9, 8))
    tifffile.imwrite(tmp_path / "colour.tif", colour)
    tifffile.imwrite(tmp_path / "pages.tif", pages)
    np.save(tmp_path / "pages.npy", pages)
    (tmp_path / "frames").mkdir()
    for number in range(2):
        Picture.fromarray(colour).save(tmp_path / f"frames/{number}.png")
    for name in ("colour.tif", "pages.tif", "pages.npy", "frames"):
        (ours,), (theirs,) = (viewer.open(tmp_path / name, plugin=plugin) for plugin in (PLUGIN, "napari"))
        np.testing.assert_array_equal(ours.data, theirs.data)
        assert ours.rgb == theirs.rgb
        ours.save(str(tmp_path / "again.tif"))
        np.testing.assert_array_equal(tifffile.imread(tmp_path / "again.tif"), theirs.data)
    Labels(colour[..., 0]).save(str(tmp_path / "labels.tif"))
    assert isinstance(viewer.open(tmp_path / "labels.tif", plugin="napari")[0], Labels)


def test_complex_numpy_and_three_bands(viewer, tmp_path, rng):
    np.save(tmp_path / "z.npy", rng.random((9, 3)) * 1j)
    assert [layer.name for layer in viewer.open(tmp_path / "z.npy", plugin=PLUGIN)] == ["z magnitude", "z phase"]
    (bands,) = viewer.open(makers.raster(tmp_path / "b.tif", rng.random((3, 9, 4)), **makers.UTM), plugin=PLUGIN)
    assert (bands.data.shape, bands.rgb, bands.metadata["header"].axes) == ((3, 9, 4), False, (1, 2))


def test_files_open_as_a_stack(viewer, tmp_path, rng):
    data = rng.random((2, 9, 8))
    paths = [makers.raster(tmp_path / f"{n}.tif", data[n], {"DATE": n, "SENSOR": "S1"}, **makers.UTM) for n in (0, 1)]
    (stack,) = viewer.open(paths, plugin=PLUGIN, stack=True)
    np.testing.assert_array_equal(stack.data, data)
    assert stack.metadata["header"].tags.keys() & {"DATE", "SENSOR"} == {"SENSOR"}


def test_a_layer_from_no_file_keeps_its_place_in_nifti(viewer, tmp_path, rng):
    layer = Image(rng.random((4, 5, 6)), scale=(3, 2, 1), translate=(7, 8, 9))
    layer.save(str(tmp_path / "a.nii"))
    (again,) = viewer.open(tmp_path / "a.nii", plugin=PLUGIN)
    np.testing.assert_array_equal(again.data, layer.data)
    np.testing.assert_allclose(again.extent.world, layer.extent.world)
