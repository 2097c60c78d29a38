import makers
import numpy as np
import pytest
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov.cli import app

TRUTH = np.kron([[[1, 2], [3, 1]]], np.ones((12, 15, 15)))


def command(line):
    return CliRunner().invoke(app, line.split())


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_classify(rng, tmp_path):
    makers.nifti("t1.nii", np.float32(rng.normal(100 * TRUTH, 10)))
    assert command("classify t1.nii --classes 3 -o c.nii --also bias,corrected,probabilities,sizes").exit_code == 0
    assert np.mean(nm.read("c.nii").data == TRUTH.T[:, ::-1, ::-1]) > 0.99
    volumes = np.loadtxt(tmp_path / "c_sizes.csv", delimiter=",", skiprows=1, usecols=3, encoding="utf-8")
    np.testing.assert_allclose(volumes, 12 * np.bincount(TRUTH.astype(int).ravel())[1:], rtol=0.02)


def test_restore(rng):
    image, holes = np.float32(rng.normal(TRUTH[0], 0.2)), np.uint8(rng.random((30, 30)) < 0.1)
    makers.raster("a.tif", image, **makers.UTM), makers.raster("holes.tif", holes, **makers.UTM)
    flags = "--prior potts --states 1,2,3 --method annealing --temperatures 3,0.1 --iterations 50 --rng 4"
    assert command(f"restore a.tif --holes holes.tif {flags} -o b.tif").exit_code == 0
    options = {"states": (1, 2, 3), "method": "annealing", "temperatures": (3, 0.1), "iterations": 50, "rng": 4}
    np.testing.assert_array_equal(nm.read("b.tif").data, nm.restore(image, holes=holes, prior="potts", **options).image)


def test_sample():
    line = "sample 20,30 -o s.npy --states 4 --temperature 2 --neighbours 8 --rng 1"
    assert command(line).exit_code == 0
    np.testing.assert_array_equal(np.load("s.npy"), nm.sample((20, 30), states=4, temperature=2, neighbours=8, rng=1))
    assert "exists already" in command(line).output
    assert "shape must be" in command("sample 20,a -o t.npy").output
