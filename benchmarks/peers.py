"""Other unwrappers, each as a function of a simulated interferogram and a mask, with its default settings."""

import os
from contextlib import contextmanager

import numpy as np
import snaphu
import whirlwind
from skimage.restoration import unwrap_phase


@contextmanager
def _silenced():
    """SNAPHU is a program that writes its log to standard output."""
    saved = os.dup(1)
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


def insar_arguments(scene, mask):
    return np.where(mask, np.exp(1j * scene.phase), 0).astype(np.complex64), scene.coherence, float(scene.looks)


def _snaphu(scene, mask, cost):
    with _silenced():
        return snaphu.unwrap(*insar_arguments(scene, mask), cost=cost, mask=mask)[0]


PEERS = {
    "SNAPHU smooth": lambda scene, mask: _snaphu(scene, mask, "smooth"),
    "SNAPHU defo": lambda scene, mask: _snaphu(scene, mask, "defo"),
    "whirlwind": lambda scene, mask: whirlwind.unwrap(*insar_arguments(scene, mask), mask)[0],
    "scikit-image": lambda scene, mask: unwrap_phase(np.ma.array(scene.phase, mask=~mask), rng=0).data,
}
