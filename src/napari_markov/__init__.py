"""Markov random field methods for MRI and SAR images. Importing this package loads neither napari nor Qt."""

from napari_markov.api.classify import classify
from napari_markov.api.denoise import denoise
from napari_markov.api.echoes import unwrap_echoes
from napari_markov.api.restore import restore
from napari_markov.api.sample import sample
from napari_markov.api.segment import segment
from napari_markov.api.unwrap import unwrap
from napari_markov.denoising.result import DenoiseResult
from napari_markov.files.reading import read, read_dicom
from napari_markov.files.scan import Header, Scan
from napari_markov.files.writing import write
from napari_markov.gibbs.prior import Prior
from napari_markov.gibbs.results import ClassifyResult, RestoreResult
from napari_markov.segmentation.result import SegmentResult
from napari_markov.unwrapping.echoes.result import EchoesResult
from napari_markov.unwrapping.result import UnwrapResult

__all__ = [
    "ClassifyResult",
    "DenoiseResult",
    "EchoesResult",
    "Header",
    "Prior",
    "RestoreResult",
    "Scan",
    "SegmentResult",
    "UnwrapResult",
    "classify",
    "denoise",
    "read",
    "read_dicom",
    "restore",
    "sample",
    "segment",
    "unwrap",
    "unwrap_echoes",
    "write",
]
