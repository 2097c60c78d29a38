"""The widget "Classify tissue"."""

from typing import Any

import napari
import numpy as np
from qtpy.QtWidgets import QLabel

from napari_markov.api.classify import CLASSIFY
from napari_markov.api.method import Output
from napari_markov.denoising.compilation import DENOISING
from napari_markov.gibbs.results import ClassifyResult
from napari_markov.widgets.labelling import LabellingWidget

_HINTS = {"image": "t1w?|mprage|brain", "mask": "mask|brainmask"}
_ADVICE = "A whole head needs a brain mask: without one, scalp and air are classified too."


def _style(output: Output, result: ClassifyResult) -> dict[str, Any]:
    match output.title:
        case "classes":
            return {"opacity": 0.5}
        case "probabilities":
            return {"colormap": "gray", "contrast_limits": (0, 1)}
        case "bias":
            reach = float(np.fmax.reduce(abs(result.bias - 1), None, initial=0.01))
            return {"colormap": "coolwarm", "contrast_limits": (1 - reach, 1 + reach)}
    return {}


class ClassifyWidget(LabellingWidget):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer, CLASSIFY, DENOISING, _HINTS, _style)  # its own kernels compile in a moment
        self._advice = QLabel(_ADVICE)
        self._advice.setWordWrap(True)
        self._add_below(self.form, self._advice)
        self.size_table.layout().insertWidget(0, QLabel("Sizes count partial voxels too."))  # type: ignore[union-attr]
        self.form.offered.connect(self._advise)
        self._advise()

    def _advise(self) -> None:
        has_image, has_mask = (self.form.controls[name].value is not None for name in ("image", "mask"))
        self._advice.setVisible(has_image and not has_mask and self.form.spatial_ndim() == 3)
