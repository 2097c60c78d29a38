import csv

import makers
import nibabel
import numpy as np
import pytest
import rasterio
from PIL import Image
from rasterio.transform import Affine
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov.cli import app
from napari_markov.files.raster_grid import RasterGrid
from napari_markov.files.sizes import Sizes, write_sizes

TRUTH = 1 + (np.hypot(*np.mgrid[-20:20, -25:25]) < 12).astype(np.uint8)
SEEDS = TRUTH * (np.indices(TRUTH.shape)[0] == 20).astype(np.uint8)


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return CliRunner().invoke(app, ["segment", *line.split()])


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.reader(file))


def test_bands_and_further_files_are_channels(rng):
    useless, telling = rng.normal(0, 1, TRUTH.shape), rng.normal(TRUTH, 0.05)
    for name, *bands in (("both", useless, telling), ("vv", useless), ("vh", telling), ("seeds", SEEDS)):
        makers.raster(f"{name}.tif", np.array(bands), **makers.UTM)
    assert command("both.tif --seeds seeds.tif -o a.tif --also sizes,probabilities").exit_code == 0
    assert command("vv.tif --channels vh.tif --seeds seeds.tif -o b.tif").exit_code == 0
    labels = nm.read("a.tif").data
    np.testing.assert_array_equal(labels, nm.read("b.tif").data)
    assert np.mean(labels == TRUTH) > 0.99
    assert nm.read("a_probabilities.tif").data.shape == (2, 40, 50)
    count = np.sum(labels == 2)
    assert rows("a_sizes.csv")[::2] == [
        ["label", "name", "pixels", "area (m²)"],
        ["2", "class 2", str(count), str(600 * count)],
    ]


def test_a_volume_keeps_its_grid_and_is_measured_in_cubic_millimetres():
    affine, truth = np.diag([-1.5, 2, 4, 1]), np.dstack([TRUTH] * 5)
    nibabel.save(nibabel.Nifti1Image(np.float32(truth), affine), "t1.nii")
    nibabel.save(nibabel.Nifti1Image(np.dstack([SEEDS * (z == 2) for z in range(5)]), affine), "seeds.nii")
    assert command("t1.nii --seeds seeds.nii -o out --also sizes").exit_code == 0
    np.testing.assert_array_equal(nibabel.load("out/t1_labels.nii").dataobj, truth)
    assert float(rows("out/t1_labels_sizes.csv")[2][3]) == pytest.approx(12 * np.sum(truth == 2))


def test_strokes_drawn_in_colours_on_a_photograph():
    Image.fromarray(np.uint8([[0, 0, 0], [9, 90, 200], [200, 60, 9]])[TRUTH]).save("photo.png")
    Image.fromarray(np.uint8([[255, 255, 255, 0], [0, 255, 0, 255], [255, 0, 0, 255]])[SEEDS]).save("strokes.png")
    assert command("photo.png --seeds strokes.png -o labels.npy").exit_code == 0
    np.testing.assert_array_equal(np.load("labels.npy"), TRUTH)
    assert "--seeds" in command("photo.png -o other.npy").output


@pytest.mark.parametrize(
    ("name", "colours", "mode"),
    [
        ("white.png", [(255, 255, 255), (0, 0, 0), (255, 0, 0)], "RGB"),
        ("clear.png", [(0, 0, 0, 0), (0, 0, 0, 255), (255, 255, 255, 255)], "RGBA"),
        ("palette.png", [(0, 0, 0), (0, 0, 255), (255, 0, 0)], "P"),
        ("black.tif", [(0, 0, 0), (0, 0, 255), (255, 0, 0)], "RGB"),
        ("map.png", [0, 1, 2], "L"),
    ],
)
def test_canvases_and_palettes(name, colours, mode):
    np.save("image.npy", TRUTH)
    Image.fromarray(np.uint8(colours)[SEEDS]).convert(mode, palette=Image.Palette.ADAPTIVE).save(name)
    assert command(f"image.npy --seeds {name} -o labels.npy").exit_code == 0
    np.testing.assert_array_equal(np.load("labels.npy"), TRUTH)


def test_a_raster_in_degrees_has_true_ground_areas():
    globe = RasterGrid(
        (1800, 3600), {"crs": rasterio.CRS.from_epsg(4326), "transform": Affine(0.1, 0, -180, 0, -0.1, 90)}
    )
    sizes = Sizes.measure([1], [np.ones(globe.shape, bool)], globe.pixel_size)
    assert sizes.physical[0] == pytest.approx(510_065_622e6, rel=1e-6)  # the area of the WGS 84 ellipsoid


@pytest.mark.parametrize(("code", "north", "area"), [(3857, 8_399_738, 25.08), (2263, 2e5, 9.290)])
def test_mercator_and_feet(code, north, area):
    grid = RasterGrid((2, 2), {"crs": rasterio.CRS.from_epsg(code), "transform": Affine(10, 0, 1e6, 0, -10, north)})
    assert np.mean(grid.pixel_size.amount) == pytest.approx(area, rel=1e-3)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    risky, safe = (
        ["=1+1", "+a", "-b", "@c", "\t=d", "1-2", "007", "MARCH1", "true"],
        ['grey, "deep"', "Läsion", "marsh"],
    )
    labels = range(len(risky + safe))
    write_sizes(tmp_path / "s.csv", Sizes(labels, labels, labels, None), dict(enumerate(risky + safe)), False)
    assert [row[1] for row in rows("s.csv")] == ["name", *(f"'{name}" for name in risky), *safe]
    assert rows("s.csv")[0] == ["label", "name", "pixels"]
