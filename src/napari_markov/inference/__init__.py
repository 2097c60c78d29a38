"""The shared Numba backend. It knows grids and costs, not MRI, SAR or napari."""
