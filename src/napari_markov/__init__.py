"""Markov random field methods for MRI and SAR images. Importing this package loads neither napari nor Qt."""

from napari_markov.api.unwrap import unwrap
from napari_markov.unwrapping.result import UnwrapResult

__all__ = ["UnwrapResult", "unwrap"]
