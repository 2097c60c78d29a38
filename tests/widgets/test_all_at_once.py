"""Numba's workqueue layer aborts the process when two threads start parallel kernels, and napari has its own.

The layer is chosen once for a process, so the test runs this file as a script.
"""

import os
import subprocess
import sys
import threading
import time

import napari
import numba
import numpy as np
import pytest
from qtpy.QtWidgets import QApplication

import napari_markov as nm
from napari_markov.simulation import wrap
from napari_markov.widgets import task

PATIENCE = 600  # seconds, in which every kernel may have to compile


@pytest.mark.viewer
def test_all_widgets_run_at_once_while_labels_are_painted():
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue"}
    command = [sys.executable, "-X", "faulthandler", __file__]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)
    assert process.returncode == 0, process.stderr
    assert process.stdout.splitlines()[-1] == "workqueue"


def running():
    """A button stays disabled until the GUI thread hears of the end, so it is the threads that are counted."""
    return sum(thread.name == "napari-markov task" for thread in threading.enumerate())


def run_all_at_once():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:1024, :1024]
    truth = 1 + (y // 128 + x // 128) % 3
    image, phase = rng.normal(100 * truth, 30), wrap(rng.normal(0.0002 * x * y, 0.9))
    seeds = np.uint8(truth * (y % 128 == 64) * (x % 128 // 32 == 1))
    expected = {
        "Restore": ("noisy restored", nm.restore(image).image),
        "Denoise": ("noisy denoised", nm.denoise(image).image),
        "Classify tissue": ("noisy classes", nm.classify(image).labels),
        "Unwrap phase": ("wrapped unwrapped", nm.unwrap(phase).values),
        "Segment from scribbles": ("noisy labels", nm.segment(image, seeds).labels),
    }

    viewer = napari.Viewer()
    layers = {"phase": viewer.add_image(phase, name="wrapped"), "image": viewer.add_image(image, name="noisy")}
    layers["seeds"] = viewer.add_labels(seeds, name="seeds")
    # napari colours 8 and 16 bit labels from a table, and only wider ones with its parallel kernels.
    canvas = viewer.add_labels(np.zeros((200, 200), np.int32), name="canvas")
    widgets = {title: viewer.window.add_plugin_dock_widget("napari-markov", title)[1] for title in expected}
    for widget in widgets.values():
        for name in layers.keys() & widget.form.controls.keys():
            widget.form.controls[name].widget.value = layers[name]
    while running():  # a new widget loads its kernels in the background
        QApplication.processEvents()

    # They start together, or on a busy machine the first could end before the last is clicked.
    start, run = threading.Event(), task._Shared.run
    task._Shared.run = lambda *given: start.wait() and run(*given)
    for widget in widgets.values():
        widget.run_button.click()
    overlaps = []
    while not all(widget.run_button.isEnabled() for widget in widgets.values()):
        canvas.paint(tuple(rng.integers(200, size=2)), len(overlaps) + 1)
        canvas.refresh()
        overlaps.append(running())
        start.set()
        QApplication.processEvents()
        time.sleep(0.001)

    assert overlaps[0] == len(widgets)
    assert overlaps[1] > 0, f"The runs under way after each repaint were {overlaps}."
    for title, (name, result) in expected.items():
        assert widgets[title].status.text().startswith("Done"), widgets[title].status.text()
        np.testing.assert_array_equal(viewer.layers[name].data, result, err_msg=title)
    print(numba.threading_layer())  # it raises if no parallel kernel ever ran
    viewer.close()


if __name__ == "__main__":
    run_all_at_once()
