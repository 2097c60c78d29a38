import json
import shutil

import makers
import numpy as np
import pytest

from napari_markov import simulation


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """Every file that the manual's examples name."""
    folder, rng, shape = tmp_path_factory.mktemp("study"), np.random.default_rng(0), (70, 80)

    def rasters(data, *names):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            makers.raster(folder / f"{name}.tif", data, **makers.UTM)

    def volumes(data, *names):
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            makers.nifti(folder / (name if "." in name else f"{name}.nii.gz"), data)

    scene, (y, x) = simulation.observe(simulation.terrain(shape, 200, zoom=3), 0.8, 6, rng), np.indices(shape)
    rasters(scene.phase, "ifg", "interferogram", "frame", "pairs/20200101/ifg", "pairs/20200113/ifg")
    rasters(scene.coherence, "coh", "coherence", "pairs/20200101/coh", "pairs/20200113/coh")
    rasters(np.uint8(x > 5), "land")
    rasters(np.uint8((abs(y - 30) < 2) & (abs(x - 40) < 9)), "fault", "station", "gaps")
    np.exp(1j * scene.phase).astype(">c8").tofile(folder / "filt.diff")
    for name in ("vv", "vh", "scene"):
        rasters(10 * np.log10(simulation.speckle(np.where(x < 30, 0.01, 0.1), 4, rng)), name)
    rasters(np.uint8((x == 10) + 2 * (x == 60)), "strokes")

    clean, tissues = simulation.head(rng, (24, 28, 20))
    volumes(simulation.magnitude_noise(clean, 8, rng), "t1", "t2", "sub-1/anat/sub-1_T1w", "sub-2/anat/sub-2_T1w")
    volumes(np.uint8(tissues > 0), "brain_mask")
    volumes(np.uint8(tissues * (rng.random(tissues.shape) < 0.05)), "seeds")

    times = np.array([4, 9, 15])
    makers.echo_files(folder, times.tolist())
    hertz = 6.0 * np.indices(tissues.shape).sum(axis=0) - 200
    echoes = simulation.acquire(np.full(hertz.shape, 100), hertz, 0, times, 2, rng)
    volumes(np.moveaxis(echoes.phase, 0, -1), "phase4d.nii")
    volumes(np.moveaxis(echoes.magnitude, 0, -1), "mag4d.nii")
    volumes(echoes.phase[0], "phase", "sub-01_phasediff")
    volumes(echoes.magnitude[0], "mag", "sub-01_magnitude1")
    (folder / "sub-01_phasediff.json").write_text(json.dumps({"EchoTime1": 0.005, "EchoTime2": 0.009}))
    for number, (time, phase) in enumerate(zip(times, echoes.phase, strict=True), 1):
        makers.dicom_series(folder / "dicom", (phase / np.pi + 1) * 2047.9, number, "P", float(time))
    return folder


@pytest.fixture
def in_study(study, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(study, tmp_path / "study"))
