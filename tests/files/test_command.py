from math import tau
from pathlib import Path

import makers
import nibabel
import numpy as np
import pytest
import rasterio
import rasterio.shutil
from PIL import Image
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov.cli import app
from napari_markov.core.describing import options_of
from napari_markov.simulation import wrap

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
DATES = ("20180106_20180130", "20180106_20180319", "20180130_20180319")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def unwrap(*arguments, status=0):
    outcome = CliRunner().invoke(app, ["unwrap", *map(str, arguments)], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome.output


def band(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def test_help_lists_every_option_of_the_function():
    text = unwrap("--help")
    assert all(f"--{name.replace('_', '-')} " in text for name in options_of(nm.unwrap).keys() - {"phase", "progress"})


def test_a_geotiff_with_every_output(noisy):
    tags = {"WAVELENGTH_METRES": "0.0555", "DATA_UNITS": "RADIANS"}
    source = makers.raster("Ïfg 1.TIF", noisy.phase, tags, **makers.UTM)
    makers.raster("coh.tif", noisy.coherence, **makers.UTM)
    text = unwrap(
        source, "--coherence", "coh.tif", "-o", "out.tif", "--also", "confidence,displacement,components,residues"
    )
    assert text.count("\n") == 1
    assert "looks" in text
    expected = nm.unwrap(noisy.phase, coherence=noisy.coherence, wavelength=0.0555)
    np.testing.assert_array_equal(band("out.tif"), expected.phase)
    for name in ("confidence", "displacement", "components", "residues"):
        with rasterio.open(f"out_{name}.tif") as dataset:
            np.testing.assert_array_equal(dataset.read(1), getattr(expected, name))
            assert dataset.transform == makers.UTM["transform"]
            assert dataset.tags().get("DATA_UNITS") == ("m" if name == "displacement" else None)


def test_a_nifti_volume_with_a_mask_stored_in_another_order(hill):
    truth = hill[..., None] + 0.9 * np.arange(6)
    makers.nifti("p.NII.GZ", (wrap(truth) * 8192 / tau).astype("i2"), makers.affine((10, 0, 5)))
    mask = np.ones(truth.shape, "u1")
    mask[:9, :20] = 0
    nibabel.Nifti1Image(mask, makers.affine((10, 0, 5))).as_reoriented([[2, -1], [0, 1], [1, -1]]).to_filename("m.nii")
    assert "Period 8192" in unwrap("p.NII.GZ", "--mask", "m.nii", "-o", "out", "--also", "radians")
    saved = nibabel.load("out/p_unwrapped_radians.nii.gz")
    np.testing.assert_array_equal(saved.affine, nibabel.load("p.NII.GZ").affine)
    np.testing.assert_array_equal(np.isnan(saved.dataobj), mask == 0)
    assert np.nanstd(saved.get_fdata() - truth) < 1e-3


def test_a_dicom_folder(hill):
    volume = np.stack([hill] * 3)
    makers.dicom_series(Path("study"), volume * 20, 1, "M")
    makers.dicom_series(Path("study"), volume % tau / tau * 4096, 2, "P")
    unwrap("study", "--magnitude", "study", "-o", "out.nii")
    assert np.std(nm.read("out.nii").data[..., ::-1] * tau / 4096 - volume) < 2e-3


def test_files_with_no_header_and_a_mask_drawn_in_colour(noisy):
    np.exp(1j * noisy.phase).astype(">c8").tofile("a.diff")
    noisy.coherence.astype(">f4").tofile("a.cc")
    drawing = np.full((*noisy.phase.shape, 4), (0, 200, 0, 255), "u1")
    drawing[:30, :, :3] = 0
    Image.fromarray(drawing).save("mask.png")
    assert "--width and --dtype" in unwrap("a.diff", "-o", "a.npy", status=1)
    unwrap("a.diff", "--width", 380, "--dtype", ">c8", "--coherence", "a.cc", "--mask", "mask.png", "-o", "a.npy")
    expected = nm.unwrap(np.fromfile("a.diff", ">c8").reshape(-1, 380), coherence=noisy.coherence, mask=drawing[..., 1])
    np.testing.assert_array_equal(np.load("a.npy"), expected.phase)


def test_the_coherence_band_of_a_roi_pac_file(noisy):
    makers.raster("a.int", np.exp(1j * noisy.phase), driver="ROI_PAC")
    makers.raster("a.cor", np.stack([900 * noisy.coherence, noisy.coherence]), driver="ROI_PAC")
    unwrap("a.int", "--coherence", "a.cor", "-o", "a.tif")
    assert noisy.percent_wrong(band("a.tif")) < 0.6


@pytest.fixture(params=["{}_ifg.tif", "{}/ifg.tif"])
def batch(request, hill):
    """Each coherence hides its own row, which shows what it was paired with."""
    for row, dates in enumerate(DATES):
        name = request.param.format(dates)
        Path(name).parent.mkdir(exist_ok=True)
        makers.raster(name, wrap(hill), **makers.UTM)
        coherence = np.where(np.indices(hill.shape)[0] == row, np.nan, 0.8)
        makers.raster(name.replace("ifg", "flat_cc"), coherence, **makers.UTM)
    return [request.param.format(dates) for dates in DATES], request.param.format("*").replace("ifg", "flat_cc")


def hidden_rows():
    return {path.name[:17]: np.isnan(band(path)[:, 0]).argmax() for path in Path("out").iterdir()}


def test_a_batch_is_paired_by_name_or_in_order(batch):
    inputs, pattern = batch
    unwrap(*inputs[::-1], "--coherence", pattern, "-o", "out")
    assert hidden_rows() == dict(zip(DATES, range(3), strict=True))
    in_order = [f"--coherence={name.replace('ifg', 'flat_cc')}" for name in inputs[::-1]]
    unwrap(*inputs, *in_order, "-o", "out", "--overwrite")
    assert hidden_rows() == dict(zip(DATES[::-1], range(3), strict=True))


@pytest.mark.parametrize("lost", [1, 2])
def test_an_input_with_no_partner_gets_no_other_ones(batch, lost):
    inputs, pattern = batch
    for name in inputs[:lost]:
        Path(name.replace("ifg", "flat_cc")).unlink()
    assert f"{inputs[0]} has no single partner" in unwrap(*inputs, "--coherence", pattern, "-o", "out", status=1)
    assert hidden_rows() == dict(zip(DATES[lost:], range(lost, 3), strict=True))


def test_a_pattern_that_the_shell_expanded_is_noticed(batch):
    inputs, pattern = batch
    assert "quote a pattern" in unwrap(*inputs, "--coherence", *sorted(Path().glob(pattern)), "-o", "out", status=2)
    assert not Path("out").exists()


def test_one_bad_file_does_not_stop_the_rest(batch):
    inputs, _ = batch
    Path(inputs[1]).write_bytes(b"")
    text = unwrap(*inputs, "missing.tif", "-o", "out", status=1)
    assert f"Error: {inputs[1]} is empty.\n" in text
    assert "Error: missing.tif cannot be read: No such file" in text
    assert "2 of 4 inputs failed" in text
    assert len(list(Path("out").iterdir())) == 2


def test_nothing_is_overwritten_unasked_and_an_input_never(hill):
    np.save("a.npy", wrap(hill))
    Path("b_confidence.npy").write_text("precious")
    assert "b_confidence.npy exists already" in unwrap("a.npy", "-o", "b.npy", "--also", "confidence", status=1)
    assert "is one of the inputs" in unwrap("a.npy", "-o", "a.npy", "--overwrite", status=1)
    assert (Path("b_confidence.npy").read_text(), Path("b.npy").exists()) == ("precious", False)
    unwrap("a.npy", "-o", "b.npy", "--also", "confidence", "--overwrite")
    assert np.load("b_confidence.npy").min() > 0.9


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"transform": makers.UTM["transform"] * rasterio.Affine.translation(0, 2)}, "up to 2 pixels apart"),
        ({"crs": "EPSG:32635"}, "coordinate systems differ"),
        ({"data": np.ones((9, 9), "u1")}, "their shapes are (9, 9) and (70, 90)"),
    ],
)
def test_a_mask_on_another_grid(hill, change, cause):
    makers.raster("a.tif", wrap(hill), **makers.UTM)
    makers.raster("m.tif", **{"data": np.ones(hill.shape, "u1")} | makers.UTM | change)
    text = unwrap("a.tif", "--mask", "m.tif", "-o", "b.tif", status=1)
    assert text.startswith("Error: m.tif is not on the grid of a.tif")
    assert cause in text


def test_the_data_behind_a_vrt_is_an_input_too(hill):
    rasterio.shutil.copy(makers.raster("a.tif", wrap(hill)), "a.vrt", driver="VRT")
    assert "is one of the inputs" in unwrap("a.vrt", "-o", "a.tif", "--overwrite", status=1)


def test_a_lone_match_of_other_dates_is_no_partner(batch):
    inputs, _ = batch
    pattern = inputs[1].replace("ifg", "flat_c?")
    assert "no single partner" in unwrap(inputs[0], "--coherence", pattern, "-o", "out", status=1)
    unwrap(inputs[1], "--coherence", pattern, "-o", "out")


def test_a_nifti_mask_on_another_grid(rng):
    makers.nifti("a.nii", rng.random((8, 8, 8)))
    makers.nifti("m.nii", np.ones((8, 8, 8)), makers.affine((0, 0, 9)))
    assert "mm apart" in unwrap("a.nii", "--mask", "m.nii", "-o", "b.nii", status=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--looks 0 -o b", "--looks must be a number of at least 1"),
        ("--method snaphu -o b", "--method must be one of"),
        ("--also everything -o b", "--also takes confidence"),
        ("--width 9 -o b", "--width and --dtype go together"),
        ("--width 9 --dtype real -o b", "dtype must be a type of number"),
        ("--mask none*.tif -o b", "matches no file"),
        ("-o b.jpg", "must be a folder, or end in one of"),
        ("b.npy -o c.tif", "must be a folder for 2 inputs"),
        ("a.npy -o c", "is given twice"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(arguments, message):
    assert message in unwrap("a.npy", *arguments.split(), status=2)
    assert not list(Path().iterdir())
