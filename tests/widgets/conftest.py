import pytest
from napari.components import ViewerModel
from npe2 import PluginManager

from napari_markov.widgets.unwrap import UnwrapWidget


@pytest.fixture(autouse=True, scope="session")
def plugins():
    """Only a real viewer looks for them by itself, and only its menus activate ours."""
    manager = PluginManager.instance()
    manager.discover()
    manager.activate("napari-markov")


@pytest.fixture
def viewer():
    return ViewerModel()


@pytest.fixture
def widget(viewer, qtbot):
    widget = UnwrapWidget(viewer)
    qtbot.addWidget(widget)
    return widget


@pytest.fixture
def finish(qtbot):
    return lambda widget: qtbot.waitUntil(widget.run_button.isEnabled, timeout=300_000)


@pytest.fixture
def run(finish):
    def run(widget):
        widget.run_button.click()
        finish(widget)
        return widget.status.text()

    return run
