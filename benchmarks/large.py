"""The command from GeoTIFF to GeoTIFF on large scenes, beside the function in memory. It needs 4 GB of scratch disk."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import psutil
from reporting import PROGRAM, best, heading, row

import napari_markov as nm
from napari_markov import simulation

CHUNK = 1024
IN_MEMORY = 4096  # the side at which the function is timed


def mirrored(pattern, block_info):
    """A chunk of the pattern, reflected without end."""
    along = (np.arange(*ends) % (2 * len(pattern)) for ends in block_info[None]["array-location"][-2:])
    return pattern[np.ix_(*(np.minimum(at, 2 * len(pattern) - 1 - at) for at in along))]


def scene(job, side):
    """Lazily: the truth, the input, and for an interferogram its coherence and where it has signal."""
    rng, shape = np.random.default_rng(0), (1370, 1370)
    patterns = [simulation.farmland(rng, shape)]
    if job == "unwrap":
        patterns = [simulation.terrain(shape, 130, zoom=2), simulation.patchy_coherence(rng, shape, 0.55, 0.2)]

    def chunk(block_info=None):
        own = np.random.default_rng(block_info[None]["chunk-location"])
        truth, *rest = (mirrored(pattern, block_info) for pattern in patterns)
        if job == "denoise":
            return np.array([truth, simulation.speckle(truth, 4, own)], np.float32)
        seen = simulation.observe(truth, rest[0], 4, own)
        return np.array([truth, seen.phase, seen.coherence, seen.signal], np.float32)

    chunks = da.core.normalize_chunks((-1, CHUNK, CHUNK), (2 * len(patterns), side, side))
    return da.map_blocks(chunk, chunks=chunks, meta=np.empty((0, 0, 0), np.float32))


def error(job, layers, result):
    """Percent of pixels on the wrong cycle, or the PSNR of the amplitude for a peak of one."""
    if job == "denoise":
        return f"{-10 * np.log10(float(((result**0.5 - layers[0] ** 0.5) ** 2).mean(dtype=float))):.2f} dB"
    off = np.rint((result - layers[1]) / (2 * np.pi)) - np.rint((layers[0] - layers[1]) / (2 * np.pi))
    counts = da.histogram(da.asarray(off), np.arange(-999.5, 1000), weights=da.asarray(layers[3]).astype(float))[
        0
    ].compute()
    return f"{100 - 100 * counts.max() / counts.sum():.3f} %"


def watched(command, folder):
    """Seconds, and the peak of resident gigabytes."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - start, peak / 1e9


def run(job, layers, wrap=np.asarray):
    if job == "denoise":
        return np.asarray(nm.denoise(wrap(layers[1])).image)
    return np.asarray(nm.unwrap(wrap(layers[1]), coherence=wrap(layers[2])).phase)


def measure(job, side):
    layers = scene(job, side)
    with tempfile.TemporaryDirectory() as folder:
        nm.write(Path(folder, "in.tif"), layers[1])
        command = [PROGRAM, job, "in.tif", "-o", "out.tif"]
        if job == "unwrap":
            nm.write(Path(folder, "coherence.tif"), layers[2])
            command += ["--coherence", "coherence.tif"]
        seconds, peak = watched(command, folder)
        result = nm.read(Path(folder, "out.tif"), lazy=True).data.rechunk(CHUNK)
        row(f"Command, {side}", seconds, f"{seconds / side**2 * 1e9:.0f}", peak, error(job, layers, result))


def main(job, sides):
    heading(f"`{job}`, side", "Seconds", "ns a pixel", "Peak GB", "Error")
    layers = scene(job, IN_MEMORY).compute()
    run(job, layers[:, :300, :300])
    for name, wrap in (("In memory", np.asarray), ("In tiles", lambda array: da.from_array(array, CHUNK, name=False))):
        result, seconds = best(partial(run, job, layers, wrap), 2 if job == "unwrap" else 1)
        row(f"{name}, {IN_MEMORY}", seconds, f"{seconds / result.size * 1e9:.0f}", "", error(job, layers, result))
    del layers, result
    for side in sides:
        measure(job, side)


if __name__ == "__main__":
    main("unwrap", (4096, 8192, 16384))
    main("denoise", (8192,))
