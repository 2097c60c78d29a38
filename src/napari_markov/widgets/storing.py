"""Results too large for memory go to Zarr stores, and are shown from there."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from qtpy.QtWidgets import QFileDialog, QWidget

from napari_markov.api.method import Output
from napari_markov.files.names import ZARR, beside, extension
from napari_markov.files.reading import read
from napari_markov.layer_io.contrast import thumbnail


def ask_for_store(parent: QWidget, name: str) -> str:
    """Empty if the user declines."""
    options = QFileDialog.Option.DontConfirmOverwrite
    return QFileDialog.getSaveFileName(
        parent, "Save the result as a new store", name, "Zarr (*.zarr)", options=options
    )[0]


def stores_for(chosen: str, outputs: Sequence[Output]) -> dict[Output, Path]:
    """The main output comes first. No store is replaced, because an open layer may be reading it."""
    main = Path(chosen if extension(Path(chosen)) in ZARR else chosen + ZARR[0])
    stores = {output: beside(main, output.title) if place else main for place, output in enumerate(outputs)}
    for output, path in stores.items():
        if not output.table and path.exists():
            raise ValueError(f"{path} exists already: choose another name.")
    return stores


def reopened(output: Output, path: Path) -> tuple[dict[str, Any], Any]:
    """The layer's data, and a stand-in for the result that is small enough to choose a style from."""
    scan = read(path)
    small = np.asarray(thumbnail(scan))
    return {"data": scan.pyramid(), "multiscale": bool(scan.levels)}, SimpleNamespace(**{output.attribute: small})
