import makers
import numpy as np
import pytest
import rasterio
import tifffile
from rasterio.control import GroundControlPoint

import napari_markov as nm

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

TAGS = {"FIRST_DATE": "2018-01-06", "WAVELENGTH_METRES": "0.0555", "NOTE": "a = {b}\nlines = 1 <é>"}
VRT = """<VRTDataset rasterXSize="8" rasterYSize="6"><VRTRasterBand dataType="CFloat32" band="1"
subClass="VRTRawRasterBand"><SourceFilename relativeToVRT="1">a.raw</SourceFilename></VRTRasterBand></VRTDataset>"""


@pytest.fixture
def fringes(rng):
    return (rng.standard_normal((6, 8, 2)) @ [1, 1j]).astype(np.complex64)


@pytest.mark.parametrize("name", ["out.tif", "OUT é.TIFF", "out.img"])
@pytest.mark.parametrize("registration", ["Area", "Point"])
def test_saving_keeps_place_no_data_and_tags(tmp_path, rng, name, registration):
    data = rng.random((3, 6, 8), np.float32)
    data[1, 2, 3] = -9999
    tags = TAGS | {"AREA_OR_POINT": registration}
    scan = nm.read(makers.raster(tmp_path / "in.tif", data, tags, nodata=-9999, **makers.UTM))
    assert (scan.header.axes, scan.header.wavelength) == ((1, 2), 0.0555)
    np.testing.assert_array_equal(np.isnan(scan.data), data == -9999)
    nm.write(tmp_path / name, scan.data, scan)
    with rasterio.open(tmp_path / "in.tif") as before, rasterio.open(tmp_path / name) as after:
        assert (after.crs, after.transform, after.nodata) == (before.crs, before.transform, -9999)
        assert TAGS.items() <= after.tags().items()
        np.testing.assert_array_equal(after.read(), data)


def test_a_valid_zero_is_not_saved_as_no_data(tmp_path, rng):
    scan = nm.read(makers.raster(tmp_path / "in.tif", np.triu(rng.random((6, 8))), nodata=0, **makers.UTM))
    nm.write(tmp_path / "out.tif", scan.data * 0, scan)
    with rasterio.open(tmp_path / "out.tif") as after:
        np.testing.assert_array_equal(after.read_masks(1) == 0, np.isnan(scan.data))


def test_cint16_with_control_points(tmp_path):
    data = np.complex64([[0, 3j, 5 - 2j], [7, -1j, 0]])
    points = [GroundControlPoint(y, x, 20 + x / 9, 39 - y / 9, 5) for y, x in np.ndindex(2, 2)]
    source = makers.raster(tmp_path / "in.tif", data, dtype="complex_int16", nodata=0, gcps=points, crs="EPSG:4326")
    scan = nm.read(source)
    np.testing.assert_array_equal(scan.data, np.where(data == 0, np.nan, data))
    nm.write(tmp_path / "out.tif", scan.parts()[1].data, scan)
    with rasterio.open(tmp_path / "out.tif") as after:
        saved, crs = after.gcps
    assert crs == "EPSG:4326"
    assert [(p.row, p.col, p.x, p.y, p.z) for p in saved] == [(p.row, p.col, p.x, p.y, p.z) for p in points]


def test_scale_and_offset_are_applied(tmp_path, rng):
    stored = rng.integers(0, 255, (6, 8), "u1")
    with rasterio.open(makers.raster(tmp_path / "in.tif", stored), "r+") as dataset:
        dataset.scales, dataset.offsets = [0.25], [-3]
    np.testing.assert_array_equal(nm.read(tmp_path / "in.tif").data, stored / 4 - 3)


@pytest.mark.parametrize(("driver", "header"), [("ENVI", "a.hdr"), ("ISCE", "a.int.xml"), ("ROI_PAC", "a.int.rsc")])
def test_flat_binary_with_a_header(tmp_path, fringes, driver, header):
    path = makers.raster(tmp_path / "a.int", fringes, driver=driver)
    for name in (path, tmp_path / header):
        np.testing.assert_array_equal(nm.read(name).data, fringes)
    path.write_bytes(fringes.tobytes()[:-8])
    with pytest.raises(ValueError, match=r"a\.int is truncated"):
        nm.read(path)
    path.write_bytes(fringes.tobytes() * 2)
    with pytest.raises(ValueError, match=r"a\.int does not match its header"):
        nm.read(path)


def test_roi_pac_fields_become_tags(tmp_path, fringes):
    fringes.tofile(tmp_path / "a.int")
    (tmp_path / "a.int.rsc").write_text("WIDTH 8\nFILE_LENGTH 6\nWAVELENGTH 0.0562\nDATE12 060619-061002\n")
    scan = nm.read(tmp_path / "a.int")
    nm.write(tmp_path / "out.tif", abs(scan.data), scan)
    header = nm.read(tmp_path / "out.tif").header
    assert (header.wavelength, header.tags["DATE12"]) == (0.0562, "060619-061002")


def test_envi_output_leaves_the_inputs_header_alone(tmp_path, fringes):
    scan = nm.read(makers.raster(tmp_path / "a.int", fringes, driver="ENVI"))
    nm.write(tmp_path / "a.unw", abs(scan.data), scan, overwrite=True)
    np.testing.assert_array_equal(nm.read(tmp_path / "a.int").data, fringes)
    np.testing.assert_array_equal(nm.read(tmp_path / "a.unw").data, abs(fringes))


def test_vrt(tmp_path, fringes):
    (tmp_path / "a.vrt").write_text(VRT)
    fringes.tofile(tmp_path / "a.raw")
    np.testing.assert_array_equal(nm.read(tmp_path / "a.vrt").data, fringes)
    fringes[:5].tofile(tmp_path / "a.raw")
    with pytest.raises(ValueError, match=r"a\.vrt is truncated"):
        nm.read(tmp_path / "a.vrt")


def test_a_file_with_no_header(tmp_path, fringes):
    fringes.astype(">c8").tofile(tmp_path / "a.int")
    np.testing.assert_array_equal(nm.read(tmp_path / "a.int", width=8, dtype=">c8").data, fringes)
    with pytest.raises(ValueError, match=r"a\.int has no header that gives its width and type"):
        nm.read(tmp_path / "a.int")
    with pytest.raises(ValueError, match="no whole number of rows of 7 complex64"):
        nm.read(tmp_path / "a.int", width=7, dtype=">c8")


def test_every_page_of_a_tiff_is_read(tmp_path, rng):
    pages = rng.random((5, 6, 8), np.float32)
    tifffile.imwrite(tmp_path / "a.tif", pages)
    np.testing.assert_array_equal(nm.read(tmp_path / "a.tif").data, pages)


@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
@pytest.mark.parametrize(
    "damage", [lambda content: content[:-300], lambda content: content[:20], lambda _: b"<html>" * 99]
)
def test_damaged_files(tmp_path, rng, name, damage):
    nm.write(tmp_path / name, rng.random((40, 40)))
    (tmp_path / name).write_bytes(damage((tmp_path / name).read_bytes()))
    with pytest.raises(ValueError, match=rf"{name} (is truncated|is not a)[^\n]*\.$"):
        nm.read(tmp_path / name)


def test_a_raster_larger_than_memory_is_refused(tmp_path):
    (tmp_path / "a.vrt").write_text(
        '<VRTDataset rasterXSize="999999" rasterYSize="999999"><VRTRasterBand dataType="Float32"/></VRTDataset>'
    )
    with pytest.raises(ValueError, match=r"a\.vrt of shape .* needs about"):
        nm.read(tmp_path / "a.vrt")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def fill_the_disk(file, _):
        file.write(b"part")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.npy").write_text("old")
    with pytest.raises(ValueError, match="exists already"):
        nm.write(tmp_path / "a.npy", np.ones((2, 2)))
    monkeypatch.setattr(np, "save", fill_the_disk)
    with pytest.raises(ValueError, match=r"a\.npy cannot be written: No space left"):
        nm.write(tmp_path / "a.npy", np.ones((2, 2)), overwrite=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.npy", "old")]


@pytest.mark.parametrize(
    ("name", "shape", "cause"),
    [
        ("a.nii", (6, 8), "cannot keep a raster's georef"),
        ("a.tif", (8, 6), "on the grid"),
        ("a.jpg", (6, 8), "must end in"),
    ],
)
def test_a_write_that_would_lose_the_place_is_refused(tmp_path, name, shape, cause):
    scan = nm.read(makers.raster(tmp_path / "in.tif", np.ones((6, 8)), **makers.UTM))
    with pytest.raises(ValueError, match=cause):
        nm.write(tmp_path / name, np.ones(shape), scan)
