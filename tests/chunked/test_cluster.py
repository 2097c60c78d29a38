"""On a real cluster of processes, on loopback."""

import os
import socket

import dask
import dask.array as da
import makers
import numpy as np
import pytest
from distributed import Client, LocalCluster
from typer.testing import CliRunner

import napari_markov as nm
from napari_markov import simulation
from napari_markov.chunked.tiling import Tiling
from napari_markov.cli import app
from napari_markov.core.stacks import Stack

pytestmark = pytest.mark.usefixtures("small_tiles")


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def scene():
    rng = np.random.default_rng(5)
    truth = simulation.terrain((850, 820), 130, zoom=2)
    return simulation.observe(truth, simulation.patchy_coherence(rng, truth.shape, 0.55, 0.2), 4, rng)


def test_every_method_gives_what_threads_give(cluster, scene):
    phase, image = da.from_array(scene.phase, 150), da.from_array(scene.coherence, 150)
    seeds = simulation.scribble((scene.coherence > 0.6) + 1, np.random.default_rng(0))

    def results():
        unwrapped = nm.unwrap(phase.persist(), coherence=image)
        arrays = nm.denoise(image, method="fast").image, nm.segment(image, seeds).labels, nm.classify(image, 2).labels
        return dask.compute(unwrapped.phase, unwrapped.components, *arrays)

    expected = results()
    with Client(cluster):
        for found, wanted in zip(results(), expected, strict=True):
            np.testing.assert_array_equal(found, wanted)


def test_a_task_on_a_worker_takes_one_thread(cluster):
    threads = Tiling.over(Stack((1, 4, 4), (1, 2)), 0).map(lambda tile, _: tile.threads(8), da.ones((1, 4, 4)))
    assert threads.compute().item() == 8
    with Client(cluster):
        assert threads.compute().item() == 1


def test_killing_a_worker_changes_nothing(cluster, scene, tmp_path):
    fuse = tmp_path / "fuse"

    def deadly(block, block_id):
        """The worker that first reads a late block dies, with the tiles that it holds."""
        if block_id == (2, 2) and fuse.exists():
            fuse.unlink()
            os._exit(1)
        return block

    coherence = da.from_array(scene.coherence, 300).map_blocks(deadly, meta=scene.coherence[:0, :0])
    phase = nm.unwrap(da.from_array(scene.phase, 150), coherence=coherence).phase
    expected = phase.compute()
    with Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        fuse.touch()
        nm.write(tmp_path / "unwrapped.tif", phase)
        assert not fuse.exists()
        client.wait_for_workers(2)
        assert set(client.run(os.getpid).values()) != before
    np.testing.assert_array_equal(nm.read(tmp_path / "unwrapped.tif").data, expected)


def test_the_command_takes_a_scheduler(cluster, scene, tmp_path):
    source = makers.raster(tmp_path / "ifg.tif", scene.phase, **makers.UTM)
    arguments = ["unwrap", str(source), "-o", str(tmp_path / "unw.tif"), "--also", "confidence", "--scheduler"]
    before = cluster.scheduler.n_tasks
    outcome = CliRunner().invoke(app, [*arguments, cluster.scheduler_address], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    assert cluster.scheduler.n_tasks > before + 9
    np.testing.assert_array_equal(nm.read(tmp_path / "unw.tif").data, nm.unwrap(da.from_array(scene.phase)).phase)


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_markov.cli.command._CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        outcome = CliRunner().invoke(app, ["unwrap", "a.tif", "-o", str(tmp_path), "--scheduler", address])
    assert outcome.exit_code == 2
    assert "does not answer" in outcome.output
