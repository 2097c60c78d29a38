"""The widget "Restore"."""

from typing import Any

import napari

from napari_markov.api.restore import RESTORE
from napari_markov.gibbs.compilation import GIBBS
from napari_markov.widgets.denoise import NOISY_HINTS, for_noisy_layer
from napari_markov.widgets.energy_plot import EnergyPlot
from napari_markov.widgets.method_widget import MethodWidget
from napari_markov.widgets.work import Compute


class RestoreWidget(MethodWidget):
    def __init__(self, napari_viewer: "napari.Viewer") -> None:
        super().__init__(napari_viewer, RESTORE, GIBBS, NOISY_HINTS | {"holes": "holes?"}, lambda *_: {}, previews=True)
        self.plot = EnergyPlot()
        self._add_below(self.status, self.plot)
        self.plot.hide()

    def arguments(self) -> dict[str, Any]:
        return for_noisy_layer(super().arguments(), self.form.source)

    def _computation(self) -> Compute:
        self.plot.energies = []  # a new list, because a cancelled run may still add to the old
        self.plot.show()
        compute, watched = super()._computation(), {"monitor": self.plot.energies.append}
        return lambda arrays, report: compute(arrays | watched, report)

    def _clear_report(self) -> None:
        super()._clear_report()
        self.plot.hide()

    def _show_progress(self, fraction: float) -> None:
        super()._show_progress(fraction)
        self.plot.update()

    def _show(self, *given: Any) -> Any:
        self.plot.update()
        return super()._show(*given)
