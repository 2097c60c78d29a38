"""The kernels of `restore` and `sample`, in two halves that take about as long to compile."""

import numpy as np

from napari_markov.core.compiling import Compilation
from napari_markov.core.job import Job
from napari_markov.gibbs.fields import Units, field_of
from napari_markov.gibbs.prior import Prior
from napari_markov.inference import cliques, cuts, metropolis, primal_dual


def rehearse_convex(job: Job) -> None:
    field, _ = field_of(Prior(), (2, 2), 2, Units(), 1)
    primal_dual.PrimalDual(field, field.padded(np.zeros(4)), job).run_round(job)


def rehearse_discrete(job: Job) -> None:
    field, colouring = field_of(Prior("potts", states=2), (2, 2), 2, Units(), 1)
    values = field.padded(np.arange(4) % 2)
    metropolis.sweep(field, colouring, cuts.expand(field, values, 1, job), np.ones(1), 1, 0, job)


GIBBS = Compilation(
    (primal_dual.primal_dual_steps, cliques.span_energy, metropolis.update_lines), (rehearse_convex, rehearse_discrete)
)
