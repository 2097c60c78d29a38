"""What users do while a run is under way."""

import gc
import threading
import weakref

import napari
import numpy as np
import pytest

from napari_markov.simulation import wrap
from napari_markov.widgets import method_widget
from napari_markov.widgets.unwrap import UnwrapWidget


def start_endless_run(widget):
    widget.form.controls["method"].widget.value = "frey"
    widget.form.controls["iterations"].widget.value = "1000000000"
    widget.run_button.click()
    assert is_working()


def is_working():
    return any(thread.name.startswith("napari-markov") for thread in threading.enumerate())


def test_cancel_stops_the_thread_and_adds_nothing(viewer, widget, qtbot, hill):
    viewer.add_image(wrap(hill))
    start_endless_run(widget)
    assert not widget.run_button.isEnabled()
    widget.cancel_button.click()
    assert (widget.status.text(), widget.run_button.isEnabled()) == ("Cancelled.", True)
    qtbot.waitUntil(lambda: not is_working(), timeout=300_000)
    assert len(viewer.layers) == 1


def test_the_source_may_be_renamed_and_removed(viewer, widget, finish, hill):
    source = viewer.add_image(wrap(hill), name="first", scale=(2, 2))
    widget.run_button.click()
    source.name = "second"
    viewer.layers.clear()
    finish(widget)
    (result,) = viewer.layers
    assert (result.name, tuple(result.scale)) == ("first unwrapped", (2, 2))
    assert np.ptp(result.data - hill) < 1e-4


def test_a_dropped_widget_is_not_collected_on_another_thread(viewer, qtbot):
    dropped = weakref.ref(UnwrapWidget(viewer))
    collector = threading.Thread(target=gc.collect)
    collector.start()
    collector.join()
    dropped().deleteLater()
    qtbot.waitUntil(lambda: gc.collect() >= 0 and dropped() is None)


@pytest.fixture
def docked(qtbot):
    viewer = napari.Viewer()
    viewer.open_sample("napari-markov", "interferogram")
    dock, widget = viewer.window.add_plugin_dock_widget("napari-markov", "Unwrap phase")
    yield viewer, dock, widget
    napari.Viewer.close_all()


@pytest.mark.viewer
def test_the_result_is_drawn(docked, run):
    viewer, _, widget = docked
    before = viewer.screenshot(flash=False)
    run(widget)
    assert viewer.layers[-1].name == "interferogram unwrapped"
    assert (viewer.screenshot(flash=False) != before).any(axis=-1).mean() > 0.2


@pytest.mark.viewer
def test_the_widget_is_in_the_layers_menu(docked):
    menus = [action.menu() for action in docked[0].window.layers_menu.actions() if action.menu()]
    assert any("Unwrap phase" in action.text() for menu in menus for action in menu.actions())


@pytest.mark.viewer
@pytest.mark.parametrize("what", ["viewer", "widget"])
def test_closing_stops_the_run(docked, qtbot, hill, what):
    viewer, dock, widget = docked
    start_endless_run(widget)
    if what == "viewer":
        viewer.close()
    else:
        dock.destroyOnClose()
    qtbot.waitUntil(lambda: not is_working(), timeout=60_000)
    qtbot.waitUntil(lambda: widget not in method_widget._living)
    if what == "widget":
        viewer.add_image(hill)
    assert not any("unwrapped" in layer.name for layer in viewer.layers)
