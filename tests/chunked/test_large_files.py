from pathlib import Path

import dask.array as da
import makers
import nibabel
import numpy as np
import pytest
import rasterio
import zarr
from rasterio.control import GroundControlPoint
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov import simulation
from napari_markov.cli import app

pytestmark = [
    pytest.mark.usefixtures("all_large"),
    pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning"),
]
SHAPE = (410, 530)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("napari_markov.files.chunks.CHUNK_PIXELS", 100**2)


def command(*arguments, status=0):
    outcome = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


@pytest.mark.parametrize(
    ("dtype", "bands", "options"),
    [
        ("f4", 1, {}),
        ("i2", 1, {"nodata": 7, "tiled": True, "compress": "deflate"}),
        ("u1", 3, {"interleave": "pixel"}),
        ("c8", 1, {"nodata": 0}),
        ("f8", 2, {"driver": "ENVI"}),
    ],
)
def test_a_lazy_raster_equals_the_loaded_one(rng, dtype, bands, options):
    path = makers.raster(Path("a.tif"), rng.integers(0, 250, (bands, *SHAPE)).astype(dtype), **makers.UTM, **options)
    lazy, loaded = nm.read(path, lazy=True), nm.read(path)
    assert lazy.data.npartitions > 4
    assert lazy.data.dtype == loaded.data.dtype
    np.testing.assert_array_equal(lazy.data, loaded.data)
    assert [level.compute().shape[-2:] for level in lazy.levels] == [(205, 265), (103, 133), (52, 67)]


def test_overviews_are_the_levels(rng):
    with rasterio.open(makers.raster(Path("a.tif"), rng.random((512, 768), "f4"), tiled=True), "r+") as dataset:
        dataset.build_overviews([4], rasterio.enums.Resampling.average)
    scan = nm.read("a.tif", lazy=None)
    np.testing.assert_allclose(scan.levels[0], scan.data.reshape(128, 4, 192, 4).mean(axis=(1, 3)), atol=1e-6)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_lazy_series_is_denoised_volume_by_volume(rng, name):
    data = rng.normal(100, 9, (40, 36, 30, 3)).astype(np.int16)
    makers.nifti(Path(name), data, makers.affine(order=(2, 0, 1)))
    scan = nm.read(name)
    np.testing.assert_array_equal(nm.read(name, lazy=True).data, scan.data)
    command("denoise", name, "--method", "fast", "-o", "out.nii.gz")
    expected = nm.denoise(scan.data, method="fast", axes=(1, 2, 3), spacing=scan.header.spacing).image
    np.testing.assert_array_equal(nm.read("out.nii.gz").data, expected)
    np.testing.assert_array_equal(nibabel.load("out.nii.gz").affine, nibabel.load(name).affine)


def test_lazy_arrays_and_flat_files(rng):
    data = rng.random((2, *SHAPE)).astype(">f4")
    np.save("a.npy", data)
    data.tofile("a.raw")
    np.testing.assert_array_equal(nm.read("a.npy", lazy=True).data, data)
    np.testing.assert_array_equal(nm.read("a.raw", width=530, dtype=">f4", lazy=True).data, data.reshape(-1, 530))


def test_a_file_that_changes_under_a_lazy_array_is_noticed(rng):
    scan = nm.read(makers.raster(Path("a.tif"), rng.random(SHAPE)), lazy=True)
    nm.write("a.tif", 2 * scan.data, scan, overwrite=True)
    with pytest.raises(ValueError, match="has changed"):
        scan.data.compute()


@pytest.mark.parametrize("name", ["b.tif", "b.zarr", "b.img", "b.npy"])
@pytest.mark.parametrize("lead", [(), (2,)])
def test_streaming_keeps_values_and_place(rng, name, lead):
    like, data = nm.read(makers.raster(Path("a.tif"), rng.random(SHAPE), **makers.UTM)), rng.random((*lead, *SHAPE))
    data[..., 5, 6] = np.nan
    nm.write(name, da.from_array(data, 97), like)
    saved = nm.read(name)
    np.testing.assert_array_equal(saved.data, data)
    assert name == "b.npy" or saved.header.grid.placement == like.header.grid.placement
    for factor, level in zip((2, 4, 8), saved.levels, strict=False):
        np.testing.assert_array_equal(level, data[..., ::factor, ::factor])


def test_a_store_keeps_control_points_and_an_oblique_volume(rng):
    points = [GroundControlPoint(row, column, 10 + column, 50 - row, 0) for row, column in ((0, 0), (9, 0), (0, 9))]
    raster = makers.raster(Path("a.tif"), rng.random((9, 9)), gcps=points, crs="EPSG:4326")
    volume = makers.nifti(Path("a.nii"), rng.random((5, 6, 7)), makers.affine((0.2, 0.1, 0), (1, 2, 0)))
    for path in (raster, volume):
        scan = nm.read(path)
        nm.write("a.zarr", scan.data, scan, overwrite=True)
        stored = nm.read("a.zarr")
        nm.write(path.with_stem("b"), stored.data, stored)
    assert [point.x for point in rasterio.open("b.tif").gcps[0]] == [10, 10, 19]
    assert Path("b.nii").read_bytes() == volume.read_bytes()


def test_a_store_of_version_one_opens():
    group = zarr.create_group("a.zarr")
    group.create_array("0", data=np.arange(6).reshape(2, 3))
    place = {"location": {"crs": rasterio.CRS.from_epsg(32633).to_wkt(), "transform": [10, 0, 500, 0, -10, 900]}}
    ours = {"version": 1, "labels": True, "spatial_axes": 2, "units": None, "wavelength": None, "grid": place}
    group.attrs.update({"ome": {"multiscales": [{"datasets": [{"path": "0"}]}]}, "napari_markov": ours})
    header = nm.read("a.zarr").header
    assert (header.role, header.axes, header.grid.pixel_size.amount) == ("labels", (0, 1), 100)
    Path("a.zarr/zarr.json").write_text(Path("a.zarr/zarr.json").read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(ValueError, match="later napari-markov"):
        nm.read("a.zarr")


def test_only_a_store_is_replaced_by_a_store():
    Path("notes.zarr").mkdir()
    Path("notes.zarr/thesis.txt").write_text("keep")
    with pytest.raises(ValueError, match="is a folder"):
        nm.write("notes.zarr", np.ones((4, 4)), overwrite=True)
    with pytest.raises(ValueError, match="not a Zarr store"):
        nm.read("notes.zarr")
    assert Path("notes.zarr/thesis.txt").exists()
    zarr.create_group("group.zarr").create_array("a", data=np.ones(3))
    with pytest.raises(ValueError, match="more than one image"):
        nm.write("group.zarr", np.ones((4, 4)), overwrite=True)


@pytest.mark.parametrize("name", ["b.tif", "b.zarr", "b.img", "b.nii.gz"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, ValueError])
def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(name, error):
    def failing(block, block_id):
        if block_id == (2, 2):
            raise error
        return block

    nm.write(name, np.ones(SHAPE))
    before = sorted(Path().rglob("*"))
    with pytest.raises(error):
        nm.write(name, da.zeros(SHAPE, chunks=100).map_blocks(failing, meta=np.empty((0, 0))), overwrite=True)
    assert sorted(Path().rglob("*")) == before
    assert (nm.read(name).data == 1).all()


@pytest.mark.parametrize("output", ["unw.tif", "unw.zarr"])
def test_the_command_streams_an_interferogram(rng, output):
    scene = simulation.observe(simulation.terrain(SHAPE, 140, zoom=2), 0.7, 6, rng)
    makers.raster(Path("ifg.tif"), np.exp(1j * scene.phase).astype("c8"), {"WAVELENGTH": "0.0555"}, **makers.UTM)
    makers.raster(Path("coh.tif"), scene.coherence, **makers.UTM)
    assert "reliable" not in command(
        "unwrap", "ifg.tif", "--coherence", "coh.tif", "-o", output, "--also", "components,displacement"
    )
    saved = nm.read(output)
    assert scene.percent_wrong(np.asarray(saved.data)) < 0.1
    assert saved.header.grid.location["crs"] == makers.UTM["crs"]
    assert np.mean(np.asarray(nm.read(output.replace(".", "_components.")).data) == 1) > 0.9
    assert abs(np.mean(np.asarray(nm.read(output.replace(".", "_displacement.")).data))) < 1e-6


def test_the_command_measures_streamed_classes(rng):
    water = simulation.gaussian_process(rng, SHAPE, 20) > 0.7
    makers.raster(Path("vv.tif"), simulation.speckle(np.where(water, 0.05, 1), 5, rng), **makers.UTM)
    makers.raster(Path("seeds.tif"), simulation.scribble(water + 1, rng), **makers.UTM)
    command("segment", "vv.tif", "--seeds", "seeds.tif", "-o", "s.tif", "--also", "sizes,probabilities")
    command("classify", "vv.tif", "--classes", "2", "-o", "c.tif", "--also", "sizes")
    for name, row in (("s", 1), ("c", 0)):
        pixels = np.loadtxt(f"{name}_sizes.csv", delimiter=",", skiprows=1, usecols=2, encoding="utf-8")
        assert pixels[row] == pytest.approx(water.sum(), rel=0.1)
        assert pixels.sum() == pytest.approx(water.size)
    assert nm.read("s_probabilities.tif").data.shape == (2, *SHAPE)
