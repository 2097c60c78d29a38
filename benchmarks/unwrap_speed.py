"""Time beside whirlwind, through the function, the widget and the command; memory; start-up; cancelling."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import whirlwind
from napari.components import ViewerModel
from peers import insar_arguments
from qtpy.QtWidgets import QApplication

import napari_markov as nm
from napari_markov import simulation
from napari_markov.widgets.unwrap import UnwrapWidget

SAMPLE = """
import napari_markov as nm
from napari_markov import samples
coherence, phase = (layer[0] for layer in samples.interferogram())
nm.unwrap(phase, coherence=coherence)
"""
# Linux only: a forked process inherits the peak that `resource` reports, but not this one.
MEMORY = """
import re, sys, numpy as np, napari_markov as nm
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
phase, coherence = np.load(sys.argv[1])
nm.unwrap(phase[:99], coherence=coherence[:99])
before = peak()
nm.unwrap(phase, coherence=coherence)
print((peak() - before) / phase.size)
"""


def scene_of(size):
    rng = np.random.default_rng(size)
    truth = simulation.terrain((size, size), 130, zoom=2)
    return simulation.observe(truth, simulation.patchy_coherence(rng, truth.shape, 0.55, 0.2), 4, rng)


def best(run, repeat=5):
    return min(timeit.repeat(run, number=1, repeat=repeat))


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True).stdout


def through_widget(scene):
    viewer = ViewerModel()
    viewer.add_image(scene.coherence, name="coherence")
    viewer.add_image(scene.phase, name="phase")
    widget = UnwrapWidget(viewer)

    def click():
        widget.run_button.click()
        while not widget.run_button.isEnabled():
            time.sleep(0.002)
            QApplication.processEvents()

    seconds = best(click, 3)
    viewer.layers.clear()
    return seconds


def through_command(scene):
    with tempfile.TemporaryDirectory() as folder:
        nm.write(Path(folder, "phase.tif"), scene.phase)
        nm.write(Path(folder, "coherence.tif"), scene.coherence)
        program = Path(sys.executable).with_name("napari-markov")
        command = [program, "unwrap", "phase.tif", "--coherence", "coherence.tif", "-o", "out.tif", "--overwrite"]
        return best(lambda: subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True), 3)


def longest_silence(phase, **options):
    """A cancel acts at the next report of progress."""
    times = [time.perf_counter()]
    nm.unwrap(phase, progress=lambda _: times.append(time.perf_counter()), **options)
    return np.diff(times).max()


def compare(size):
    scene = scene_of(size)
    ours = best(lambda: nm.unwrap(scene.phase, coherence=scene.coherence, looks=scene.looks))
    arguments = insar_arguments(scene, True)
    theirs = best(lambda: whirlwind.unwrap(*arguments), 3 if size < 2000 else 1)
    noise = np.random.default_rng(0).uniform(-np.pi, np.pi, (size, size)).astype(np.float32)
    on_noise = best(lambda: nm.unwrap(noise), 3)
    times = ours, through_widget(scene), through_command(scene), on_noise, theirs
    print(f"| {size} |", " | ".join(f"{seconds:.3f}" for seconds in times), f"| {theirs / ours:.0f} |", flush=True)


if __name__ == "__main__":
    application = QApplication(["benchmark", "-platform", "offscreen"])
    print(
        "| Side | Function | Widget | Command | Function, pure noise | whirlwind | Times as fast |\n" + "|--:" * 7 + "|"
    )
    for size in (200, 700, 1500, 3000):
        compare(size)
    large = scene_of(4096)
    with tempfile.TemporaryDirectory() as folder:
        print(f"First call, with compilation: {best(lambda: python(SAMPLE, NUMBA_CACHE_DIR=folder), 1):.1f} s")
        print(f"New process, import and unwrap the sample: {best(lambda: python(SAMPLE)):.2f} s")
        np.save(Path(folder, "scene.npy"), [large.phase, large.coherence])
        print(f"Peak memory at 4096: {float(python(MEMORY, Path(folder, 'scene.npy'))):.0f} bytes a pixel")
    print(f"Longest wait to cancel at 4096: {longest_silence(large.phase, coherence=large.coherence):.2f} s")
