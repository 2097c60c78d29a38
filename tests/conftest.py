"""Tests run with or without a display, and even without Qt's system libraries. Those that need them then skip."""

import hashlib
import os
from pathlib import Path

import numba
import numpy as np
import pytest

ROOT = Path(__file__).parent.parent

# Numba's cache misses a change to a callee in another file, and ignores bounds checking.
digest = hashlib.sha256(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
for source in sorted((ROOT / "src").rglob("*.py")):
    digest.update(source.read_bytes())
os.environ["NUMBA_CACHE_DIR"] = str(ROOT / ".numba_cache" / digest.hexdigest()[:12])
numba.core.config.reload_config()  # a pytest plugin may have imported it already

from napari_markov.demo import has_display  # noqa: E402

try:
    from qtpy import QtWidgets  # noqa: F401
except ImportError:
    HAS_QT = False
else:
    HAS_QT = True
    pytest_plugins = ["pytestqt.plugin"]
HAS_VIEWER = HAS_QT and has_display()
if not HAS_VIEWER:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
collect_ignore = [] if HAS_QT else ["widgets"]


def pytest_configure():
    if os.environ.get("REQUIRE_VIEWER") and not HAS_VIEWER:
        raise pytest.UsageError("REQUIRE_VIEWER is set, but there is no display or Qt does not load")


def pytest_report_header():
    return f"Qt: {'yes' if HAS_QT else 'does not load, so no widget tests'}; display: {'yes' if HAS_VIEWER else 'no'}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("viewer") and not HAS_VIEWER:
        pytest.skip("needs a display")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_tiles():
    """Of 200 x 200 pixels, or about 34 x 34 x 34 voxels."""
    import dask

    with dask.config.set({"napari-markov.tile-pixels": 200**2}):
        yield


@pytest.fixture
def all_large(monkeypatch, small_tiles):
    """An image of a few hundred pixels a side counts as too large for memory."""
    monkeypatch.setattr("napari_markov.core.lazy.LARGE", 300**2)
    monkeypatch.setattr("napari_markov.files.chunks.SMALLEST_LEVEL", 128)


@pytest.fixture
def hill():
    """Smooth, and many cycles high."""
    y, x = np.mgrid[:70, :90]
    return 30 * np.exp(-((y - 30) ** 2 + (x - 50) ** 2) / 900) + 0.1 * x


@pytest.fixture(scope="session")
def noisy():
    """Several tiles of terrain, with decorrelated patches."""
    from napari_markov import simulation

    rng = np.random.default_rng(1)
    truth = simulation.terrain((340, 380), 140, zoom=2)
    return simulation.observe(truth, simulation.patchy_coherence(rng, truth.shape, 0.5, 0.2), 4, rng)
