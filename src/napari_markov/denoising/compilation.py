"""The denoising kernels, in two halves that take about as long to compile."""

import numpy as np

from napari_markov.core.compiling import Compilation
from napari_markov.core.job import Job
from napari_markov.denoising.filtering import Filter, design_for
from napari_markov.inference import patch_groups, regions, sliding_dct

_BLANK = np.zeros((1, 2, 2), np.float32)
_FILTER = Filter(design_for(_BLANK.shape, 1), _BLANK == 0)


def rehearse_fast(job: Job) -> None:
    _FILTER.fast(_BLANK, job)
    regions.nearest_inside(_BLANK == 0)


def rehearse_groups(job: Job) -> None:
    _FILTER.refine(lambda data: data, _BLANK, job)


DENOISING = Compilation((sliding_dct.shrink_block, patch_groups.filter_block), (rehearse_fast, rehearse_groups))
