import doctest
import inspect
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from matplotlib.image import imread
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov import samples, simulation
from napari_markov.api import classify, denoise, echoes, restore, sample, segment, unwrap
from napari_markov.cli import app


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout


def test_importing_loads_nothing_heavy():
    loaded = python("import sys, napari_markov.cli; print(*sys.modules)").split()
    assert not {"napari", "qtpy", "numba", "scipy"} & set(loaded)


def test_kernels_are_compiled_once_in_other_processes(tmp_path):
    code = """
import numpy as np, napari_markov as nm
from numba.core import event
from napari_markov.unwrapping.compilation import UNWRAPPING
before = UNWRAPPING.is_done()
phase = np.random.default_rng(0).uniform(-3, 3, (60, 60))
phase[20:40] = np.nan
with event.install_recorder("numba:compile") as compiles:
    nm.unwrap(phase, coherence=abs(phase) / 3)
    nm.unwrap(np.exp(1j * phase).T, cuts=phase > 0, wrap_around=True)
print(before, len(compiles.buffer))
"""
    assert [python(code, NUMBA_CACHE_DIR=str(tmp_path)).strip() for _ in range(2)] == ["False 0", "True 0"]


@pytest.mark.parametrize("module", [unwrap, echoes, denoise, segment, classify, restore, sample])
def test_the_docstring_describes_every_parameter_and_its_example_runs(module):
    function = nm.unwrap_echoes if module is echoes else getattr(nm, module.__name__.rpartition(".")[2])
    for name in inspect.signature(function).parameters:
        assert f"\n{name} : " in function.__doc__
    outcome = doctest.testmod(module)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_demo_saves_a_right_result_and_overwrites_nothing(tmp_path):
    folder = tmp_path / "new földer"
    for _ in range(2):
        assert CliRunner().invoke(app, ["demo", "--output", str(folder)]).exit_code == 0
    phase, truth = samples.interferogram()[-1][0], simulation.terrain((448, 560), 160, zoom=2)
    for stem in ("unwrap", "unwrap2"):
        unwrapped = tifffile.imread(folder / f"{stem}-phase.tif")
        assert simulation.wrong_cycles(unwrapped, phase, truth, np.isfinite(truth)).mean() < 0.003
        assert imread(folder / f"{stem}-before-after.png").std() > 0.1


def test_demo_without_a_display_saves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    assert "before-after.png" in CliRunner().invoke(app, ["demo"]).output
    assert (tmp_path / "napari-markov-demo/unwrap-phase.tif").exists()


def test_demo_reports_a_folder_that_it_cannot_make(tmp_path):
    (tmp_path / "file").touch()
    outcome = CliRunner().invoke(app, ["demo", "--output", str(tmp_path / "file")])
    assert outcome.exit_code == 1
    assert "Cannot save in" in outcome.output


@pytest.mark.viewer
def test_demo_opens_a_viewer_that_is_ready_to_run():
    code = """
import napari
from napari_markov.cli import app
napari.run = lambda: None
app(["demo"], standalone_mode=False)
(widget,) = napari.current_viewer().window.dock_widgets.values()
print(*(layer.name for layer in widget.arguments().values()))
"""
    assert python(code).split() == ["interferogram", "coherence"]
